// The features that only some devices offer.
#include "vulkan/tests/fixture.h"

namespace tepui::vk::testing {
namespace {

TEST_P(Driver, OffersDoublesWhereTheyRun) {
    TestClient client;
    VkPhysicalDeviceFeatures features;
    vkGetPhysicalDeviceFeatures(client.physical, &features);
    if (features.shaderFloat64 == VK_FALSE) {
        VkDevice device = nullptr;
        features.shaderFloat64 = VK_TRUE;
        const float priority = 1;
        const VkDeviceQueueCreateInfo queue{
            .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
        const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                      .queueCreateInfoCount = 1,
                                      .pQueueCreateInfos = &queue,
                                      .pEnabledFeatures = &features};
        EXPECT_EQ(vkCreateDevice(client.physical, &info, nullptr, &device), VK_ERROR_FEATURE_NOT_PRESENT);
        return;
    }
    const MappedBuffer data = client.filled({0, 0x40080000});
    client.dispatch("layout(binding = 0) buffer B { double x; }; void main() { x = 1 / x; }", {storage(data)});
    EXPECT_EQ(contents(data), (Words{0x55555555, 0x3fd55555}));
}

TEST_P(Driver, AppliesAtomicsTo64BitTexels) {
    TestClient client;
    if (client.format_features(VK_FORMAT_R64_SINT).optimalTilingFeatures == 0)
        GTEST_SKIP() << "the device has no 64-bit images";
    const Image image = client.row_image(VK_FORMAT_R64_SINT, 3, {~0U, 0, 1, 0, 0, 0});
    client.dispatch(R"(#extension GL_EXT_shader_image_int64 : require
        layout(binding = 0, r64i) uniform i64image2D texels;
        void main() {
            int64_t before = imageAtomicAdd(texels, ivec2(0, 0), 2l);
            imageAtomicMin(texels, ivec2(1, 0), -before);
            imageStore(texels, ivec2(2, 0), imageLoad(texels, ivec2(0, 0)) * 3l);
        })",
                    {storage(client.view_of(image))});
    EXPECT_EQ(client.download(image, 6), (Words{1, 1, 1, ~0U, 3, 3}));
}

} // namespace
} // namespace tepui::vk::testing

// The ways in which a kernel gets its push constants, descriptors and system values. Mesa's drivers run these too,
// since there tepui binds a compute shader by probes (src/mesa/import/direct.h).
#include "vulkan/tests/fixture.h"

namespace tepui::vk::testing {
namespace {

TEST_P(Driver, BindsPushConstantsOfEveryWidthAtAnyOffset) {
    TestClient client;
    const MappedBuffer out = client.buffer(9);
    client.dispatch(R"(
        layout(push_constant) uniform Push { uint two, words[3]; uint8_t bytes[4]; uint16_t halves[2]; uint64_t wide[2]; };
        layout(binding = 0) buffer Out { uint results[]; };
        void main() {
            results[0] = words[1];
            results[1] = words[two];
            results[2] = uint(bytes[1]);
            results[3] = uint(bytes[two + 1]);
            results[4] = uint(halves[0]);
            results[5] = uint(halves[two - 1]);
            results[6] = uint(wide[0] >> 32);
            results[7] = uint(wide[two - 1]);
            results[8] = uint(wide[two - 1] >> 32);
        })",
                    {storage(out)}, {.push = {2, 10, 11, 12, 0x17161514, 0x00190018, 30, 31, 32, 33}});
    EXPECT_EQ(contents(out), (Words{11, 12, 0x15, 0x17, 0x18, 0x19, 31, 32, 33}));
}

TEST_P(Driver, BindsTheElementOfAnArrayOfBuffersThatAPushConstantNames) {
    TestClient client;
    const MappedBuffer data = client.filled(counting(3 * 64)), out = client.buffer(3);
    Bound array = storage(data, 256);
    array.count = 3;
    client.dispatch(R"(
        layout(push_constant) uniform Push { uint chosen; };
        layout(binding = 0) readonly buffer In { uint words[]; } sources[3];
        layout(binding = 1) buffer Out { uint results[]; };
        void main() {
            results[0] = sources[1].words[1];
            results[1] = sources[chosen].words[5];
            results[2] = sources[chosen].words.length();
        })",
                    {array, storage(out)}, {.push = {2}});
    EXPECT_EQ(contents(out), (Words{65, 133, 64}));
}

TEST_P(Driver, BindsEachComponentOfTheSystemValues) {
    TestClient client;
    const MappedBuffer out = client.buffer(2 * 3 * 24);
    client.dispatch(R"(
        layout(local_size_x = 2, local_size_y = 3, local_size_z = 4) in;
        layout(binding = 0) buffer Out { uint results[]; };
        void main() {
            uint group = gl_WorkGroupID.z * gl_NumWorkGroups.y + gl_WorkGroupID.y;
            uvec3 id = gl_LocalInvocationID;
            results[24 * group + gl_LocalInvocationIndex] = 24 * group + 6 * id.z + 2 * id.y + id.x + gl_NumWorkGroups.z;
        })",
                    {storage(out)}, {.workgroups = {1, 2, 3}});
    EXPECT_EQ(contents(out), counting(2 * 3 * 24, 3));
}

// Two small sets: the block's, and that of the output.
TEST_P(Driver, BindsAnInlineUniformBlock) {
    TestClient client;
    VkPhysicalDeviceInlineUniformBlockFeatures offered{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_INLINE_UNIFORM_BLOCK_FEATURES};
    VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &offered};
    vkGetPhysicalDeviceFeatures2(client.physical, &features);
    if (offered.inlineUniformBlock == VK_FALSE)
        GTEST_SKIP() << "the driver has no inline uniform blocks";

    constexpr VkDescriptorType type = VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;
    const Words words = counting(8, 1);
    const VkDescriptorSetLayoutBinding slot{0, type, 32, VK_SHADER_STAGE_COMPUTE_BIT};
    DescriptorSet block{client.make(
        vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
        VkDescriptorSetLayoutCreateInfo{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, 1, &slot})};
    const VkDescriptorPoolInlineUniformBlockCreateInfo one_block{
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_INLINE_UNIFORM_BLOCK_CREATE_INFO, nullptr, 1};
    const VkDescriptorPoolSize size{type, 32};
    VkDescriptorPool pool = client.make(
        vkCreateDescriptorPool, vkDestroyDescriptorPool,
        VkDescriptorPoolCreateInfo{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, &one_block, 0, 1, 1, &size});
    const VkDescriptorSetAllocateInfo wanted{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, pool, 1,
                                             &block.layout};
    check(vkAllocateDescriptorSets(client.device, &wanted, &block.handle));
    const VkWriteDescriptorSetInlineUniformBlock bytes{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_INLINE_UNIFORM_BLOCK,
                                                       nullptr, 32, words.data()};
    const VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, &bytes, block.handle, 0, 0, 32, type};
    vkUpdateDescriptorSets(client.device, 1, &write, 0, nullptr);

    const MappedBuffer out = client.buffer(2);
    const Words code = kernel_code(R"(
        layout(set = 0, binding = 0) uniform Block { uvec4 rows[2]; };
        layout(set = 1, binding = 0) buffer Out { uint results[]; };
        void main() { results[0] = rows[0].z; results[1] = rows[rows[0].x].y; })");
    client.dispatch(client.kernel_with_sets(code, {block, client.descriptor_set({storage(out)})}));
    EXPECT_EQ(contents(out), (Words{3, 6}));
}

} // namespace
} // namespace tepui::vk::testing

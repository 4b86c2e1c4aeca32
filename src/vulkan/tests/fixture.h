// What the driver's tests share: a fixture that runs each of them on every device, and short ways to launch a shader.
#pragma once

#include <array>

#include <gtest/gtest.h>

#include "vulkan/tests/client.h"

namespace tepui::vk::testing {

using Words = std::vector<uint32_t>;
using Floats = std::vector<float>;

// Points the loader at the built driver and one of its devices, with the compiler's checkers on.
class Driver : public ::testing::TestWithParam<std::string> {
protected:
    void SetUp() override;
    void TearDown() override;
    // Writes the options file. `options` is the content of its <device> element.
    void configure(const std::string& options) const;

    std::string folder;
};

// `body` follows the #version line and the extensions for every feature that the driver offers.
Words kernel_code(const std::string& body);

Words contents(const MappedBuffer& buffer);
Floats float_contents(const MappedBuffer& buffer);
Words bits_of(const Floats& values);
// 0, 1, 2 and so on, plus `first`.
Words counting(size_t count, uint32_t first = 0);

Bound storage(const MappedBuffer& buffer, VkDeviceSize range = VK_WHOLE_SIZE, VkDeviceSize offset = 0);
Bound uniform(const MappedBuffer& buffer, VkDeviceSize range = VK_WHOLE_SIZE, VkDeviceSize offset = 0);
Bound sampled(VkImageView view, VkSampler sampler);
Bound storage(VkImageView view);

struct Image {
    VkFormat format{};
    VkExtent3D extent{1, 1, 1};
    VkImageType type = VK_IMAGE_TYPE_2D;
    uint32_t levels = 1;
    uint32_t layers = 1;
    VkImageCreateFlags flags = 0;
    VkImageTiling tiling = VK_IMAGE_TILING_OPTIMAL;
    VkImage handle = nullptr;
};

// A part of one level of an image. The default extent is that of the whole level.
struct ImagePart {
    uint32_t level = 0;
    uint32_t layer = 0;
    uint32_t layers = 1;
    VkOffset3D offset{};
    VkExtent3D extent{};
};

struct View {
    VkImageViewType type = VK_IMAGE_VIEW_TYPE_2D;
    uint32_t level = 0;
    uint32_t levels = VK_REMAINING_MIP_LEVELS;
    uint32_t layer = 0;
    uint32_t layers = VK_REMAINING_ARRAY_LAYERS;
    VkFormat format = VK_FORMAT_UNDEFINED; // the image's
    VkComponentMapping swizzle{};
};

struct Launch {
    std::array<uint32_t, 3> workgroups{1, 1, 1};
    Words push;
    Words dynamic_offsets;
};

class TestClient : public Client {
public:
    explicit TestClient(bool robust_buffer_access = false) : Client(robust_buffer_access) {}

    MappedBuffer filled(const Words& words);
    VkDeviceAddress address_of(const MappedBuffer& buffer);
    Bound texel_buffer(VkDescriptorType type, const MappedBuffer& buffer, VkFormat format,
                       VkDeviceSize range = VK_WHOLE_SIZE, VkDeviceSize offset = 0);

    // Sets its handle. It has every usage that its format allows.
    Image create(Image image);
    // A 2D image of one row.
    Image row_image(VkFormat format, uint32_t width, const Words& content);
    void upload(const Image& image, const Words& content, const ImagePart& part = {});
    Words download(const Image& image, size_t words, const ImagePart& part = {});
    VkImageView view_of(const Image& image, const View& view = {});
    VkSampler sampler(VkSamplerAddressMode mode = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE, VkSamplerCreateInfo info = {});

    VkPipelineCache pipeline_cache(const std::string& data);
    std::string data_of(VkPipelineCache cache);

    // These two throw if the device is lost.
    void dispatch(const Kernel& kernel, const Launch& launch = {});
    void dispatch(const std::string& body, const std::vector<Bound>& bindings, const Launch& launch = {});

    VkFormatProperties3 format_features(VkFormat format) const;
    VkPhysicalDeviceVulkan11Properties properties_11() const;
    VkPhysicalDeviceVulkan12Properties properties_12() const;
};

} // namespace tepui::vk::testing

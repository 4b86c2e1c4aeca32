// ETC2 and EAC images: what they decode to, and copies and views that count in blocks.
#include <cmath>

#include "vulkan/tests/fixture.h"

namespace tepui::vk::testing {
namespace {

// Enough of these reach every mode of a block.
Words arbitrary_blocks(size_t words) {
    Words blocks;
    for (uint32_t seed = 1; blocks.size() < words; blocks.push_back(seed ^ seed >> 15))
        seed = seed * 0x9e3779b9 + 12345;
    return blocks;
}

Floats fetch_all(TestClient& client, VkImageView view, uint32_t width, uint32_t height) {
    const MappedBuffer out = client.buffer(4 * width * height);
    client.dispatch(R"(
        layout(local_size_x = 64) in;
        layout(binding = 0) uniform sampler2D image;
        layout(binding = 1) buffer Out { vec4 texels[]; };
        void main() {
            ivec2 at = ivec2(gl_GlobalInvocationID), size = textureSize(image, 0);
            if (at.x < size.x) texels[at.y * size.x + at.x] = texelFetch(image, at, 0);
        })",
                    {sampled(view, client.sampler()), storage(out)}, {{1, height, 1}});
    return float_contents(out);
}

// The checksums are of what llvmpipe (Mesa 25.0.7) gives through glGetTexImage() for the same blocks.
TEST_P(Driver, DecodesEveryCompressedFormat) {
    struct Case {
        VkFormat format;
        uint32_t block_words;
        double steps; // from 0 to 1
        uint32_t checksum;
        bool is_srgb = false;
    };
    const Case cases[] = {{VK_FORMAT_ETC2_R8G8B8_UNORM_BLOCK, 2, 255, 0xcaeb45a1},
                          {VK_FORMAT_ETC2_R8G8B8_SRGB_BLOCK, 2, 255, 0xcaeb45a1, true},
                          {VK_FORMAT_ETC2_R8G8B8A1_UNORM_BLOCK, 2, 255, 0x98408fd9},
                          {VK_FORMAT_ETC2_R8G8B8A1_SRGB_BLOCK, 2, 255, 0x98408fd9, true},
                          {VK_FORMAT_ETC2_R8G8B8A8_UNORM_BLOCK, 4, 255, 0x9455e6e},
                          {VK_FORMAT_ETC2_R8G8B8A8_SRGB_BLOCK, 4, 255, 0x9455e6e, true},
                          {VK_FORMAT_EAC_R11_UNORM_BLOCK, 2, 2047, 0xdfd998d5},
                          {VK_FORMAT_EAC_R11_SNORM_BLOCK, 2, 1023, 0xee3279fc},
                          {VK_FORMAT_EAC_R11G11_UNORM_BLOCK, 4, 2047, 0x417f783f},
                          {VK_FORMAT_EAC_R11G11_SNORM_BLOCK, 4, 1023, 0x1a45d8ec}};
    TestClient client;
    for (const Case& c : cases) {
        const Image image = client.create({c.format, {64, 64, 1}});
        client.upload(image, arbitrary_blocks(256 * c.block_words));
        const Floats values = fetch_all(client, client.view_of(image), 64, 64);
        uint32_t checksum = 0;
        for (size_t i = 0; i < values.size(); ++i) {
            double value = values[i];
            if (c.is_srgb && i % 4 != 3)
                value = value <= 0.0031308 ? value * 12.92 : 1.055 * std::pow(value, 1 / 2.4) - 0.055;
            checksum = checksum * 31 + uint32_t(std::lround(value * c.steps));
        }
        EXPECT_EQ(checksum, c.checksum) << "format " << c.format;
    }
}

// Level 1 of the image has 5 by 4 texels, in two blocks. A shader writes one of them, and a copy the other.
TEST_P(Driver, CopiesAndViewsOfACompressedImageCountInBlocks) {
    TestClient client;
    constexpr VkFormat format = VK_FORMAT_ETC2_R8G8B8_UNORM_BLOCK;
    const Words blocks = arbitrary_blocks(4);
    const Image image =
        client.create({.format = format,
                       .extent = {10, 8, 1},
                       .levels = 2,
                       .layers = 2,
                       .flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_EXTENDED_USAGE_BIT |
                                VK_IMAGE_CREATE_BLOCK_TEXEL_VIEW_COMPATIBLE_BIT});
    const View level{.level = 1, .levels = 1, .layer = 1, .layers = 1};
    View as_words = level;
    as_words.format = VK_FORMAT_R32G32_UINT;
    client.dispatch(R"(
        layout(binding = 0, rg32ui) uniform uimage2D blocks;
        layout(push_constant) uniform Push { uvec2 block; };
        void main() { imageStore(blocks, imageSize(blocks) - 1, block.xyxy); })",
                    {storage(client.view_of(image, as_words))}, {.push = {blocks[2], blocks[3]}});
    const Image first = client.row_image(VK_FORMAT_R32G32_UINT, 1, {blocks[0], blocks[1]});
    check(client.run([&](VkCommandBuffer commands) {
        const VkImageCopy copy{
            {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, {}, {VK_IMAGE_ASPECT_COLOR_BIT, 1, 1, 1}, {}, {1, 1, 1}};
        vkCmdCopyImage(commands, first.handle, VK_IMAGE_LAYOUT_GENERAL, image.handle, VK_IMAGE_LAYOUT_GENERAL, 1,
                       &copy);
    }));
    EXPECT_EQ(client.download(image, 4, {.level = 1, .layer = 1}), blocks);

    const Image plain = client.create({format, {5, 4, 1}});
    client.upload(plain, blocks);
    EXPECT_EQ(fetch_all(client, client.view_of(image, level), 5, 4), fetch_all(client, client.view_of(plain), 5, 4));
}

} // namespace
} // namespace tepui::vk::testing

// Images: their largest sizes, the ranges and formats of views, and copies.
#include <bit>

#include "util/text.h"
#include "vulkan/tests/fixture.h"

namespace tepui::vk::testing {
namespace {

struct ImageKind {
    const char* suffix; // of the GLSL types
    VkImageViewType view_type;
    VkImageType type;
    unsigned size_components;
    const char* last_texel; // integer coordinates, from `size`
    const char* near_last_texel; // the coordinates of a lookup

    bool is_cube() const { return view_type == VK_IMAGE_VIEW_TYPE_CUBE || view_type == VK_IMAGE_VIEW_TYPE_CUBE_ARRAY; }
};
constexpr ImageKind kind_1d{"1D", VK_IMAGE_VIEW_TYPE_1D, VK_IMAGE_TYPE_1D, 1, "size - 1", "1 - 0.5 / size"};
constexpr ImageKind kind_2d{"2D", VK_IMAGE_VIEW_TYPE_2D, VK_IMAGE_TYPE_2D, 2, "size - 1", "1 - 0.5 / size"};
constexpr ImageKind kind_3d{"3D", VK_IMAGE_VIEW_TYPE_3D, VK_IMAGE_TYPE_3D, 3, "size - 1", "1 - 0.5 / size"};
constexpr ImageKind kind_1d_array{"1DArray",  VK_IMAGE_VIEW_TYPE_1D_ARRAY,         VK_IMAGE_TYPE_1D, 2,
                                  "size - 1", "vec2(1 - 0.5 / size.x, size.y - 1)"};
constexpr ImageKind kind_2d_array{"2DArray",  VK_IMAGE_VIEW_TYPE_2D_ARRAY,          VK_IMAGE_TYPE_2D, 3,
                                  "size - 1", "vec3(1 - 0.5 / size.xy, size.z - 1)"};
// The last face is -z.
constexpr ImageKind kind_cube{"Cube", VK_IMAGE_VIEW_TYPE_CUBE, VK_IMAGE_TYPE_2D,
                              2,      "ivec3(size - 1, 5)",    "vec3(1.0 / size - 1, -1)"};
constexpr ImageKind kind_cube_array{
    "CubeArray", VK_IMAGE_VIEW_TYPE_CUBE_ARRAY,    VK_IMAGE_TYPE_2D,
    3,           "ivec3(size.xy, size.z * 6) - 1", "vec4(1.0 / size.xy - 1, -1, size.z - 1)"};

// Samples, loads and overwrites the last texel of the view's first level, and asks for its size both ways.
void check_last_texel(TestClient& client, const ImageKind& kind, Image shape, View view, const Words& size) {
    SCOPED_TRACE(fmt::format("{} of {} by {} by {}, {} layers", kind.suffix, shape.extent.width, shape.extent.height,
                             shape.extent.depth, shape.layers));
    shape.format = VK_FORMAT_R8_UINT;
    shape.type = kind.type;
    shape.flags = kind.is_cube() ? VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT : 0;
    view.type = kind.view_type;
    const Image image = client.create(shape);
    const auto last = [&](uint32_t side) { return int32_t(std::max(side >> view.level, 1U) - 1); };
    const ImagePart corner{view.level,
                           view.layer + std::min(view.layers, image.layers - view.layer) - 1,
                           1,
                           {last(image.extent.width), last(image.extent.height), last(image.extent.depth)},
                           {1, 1, 1}};
    client.upload(image, {7}, corner);

    const MappedBuffer out = client.buffer(9);
    VkImageView all_levels = client.view_of(image, view);
    const uint32_t levels = std::min(view.levels, image.levels - view.level);
    view.levels = 1;
    const std::string size_type = kind.size_components == 1 ? "int" : fmt::format("ivec{}", kind.size_components);
    client.dispatch(fmt::format(R"(
        layout(binding = 0) uniform usampler{} sampled;
        layout(binding = 1, r8ui) uniform uimage{} stored;
        layout(binding = 2, scalar) buffer Out {{ uint texel, loaded, levels; {} sizes[2]; }};
        void main() {{
            {} size = sizes[0] = textureSize(sampled, 0);
            sizes[1] = imageSize(stored);
            levels = textureQueryLevels(sampled);
            texel = textureLod(sampled, {}, 0).x;
            loaded = imageLoad(stored, {}).x;
            imageStore(stored, {}, uvec4(texel + 1));
        }})",
                                kind.suffix, kind.suffix, size_type, size_type, kind.near_last_texel, kind.last_texel,
                                kind.last_texel),
                    {sampled(all_levels, client.sampler()), storage(client.view_of(image, view)), storage(out)});
    Words expected{7, 7, levels};
    for (unsigned twice = 0; twice < 2; ++twice)
        expected.insert(expected.end(), size.begin(), size.end());
    expected.resize(9);
    EXPECT_EQ(contents(out), expected);
    EXPECT_EQ(client.download(image, 1, corner), Words{8});
}

TEST_P(Driver, ReachesTheLastTexelOfTheLargestImages) {
    TestClient client;
    const VkPhysicalDeviceLimits& limits = client.limits;
    const uint32_t line = limits.maxImageDimension1D, side = limits.maxImageDimension2D;
    const uint32_t depth = limits.maxImageDimension3D, face = limits.maxImageDimensionCube;
    const uint32_t layers = limits.maxImageArrayLayers;
    check_last_texel(client, kind_1d, {.extent = {line, 1, 1}}, {}, {line});
    check_last_texel(client, kind_2d, {.extent = {side, side, 1}, .levels = uint32_t(std::bit_width(side))}, {},
                     {side, side});
    check_last_texel(client, kind_3d, {.extent = {depth, depth, 3}}, {}, {depth, depth, 3});
    check_last_texel(client, kind_3d, {.extent = {3, 5, depth}}, {}, {3, 5, depth});
    check_last_texel(client, kind_1d_array, {.extent = {line, 1, 1}, .layers = layers}, {}, {line, layers});
    check_last_texel(client, kind_2d_array, {.extent = {side, 3, 1}, .layers = layers}, {}, {side, 3, layers});
    check_last_texel(client, kind_cube, {.extent = {face, face, 1}, .layers = 6}, {}, {face, face});
    check_last_texel(client, kind_cube_array, {.extent = {4, 4, 1}, .layers = layers / 6 * 6}, {}, {4, 4, layers / 6});
}

TEST_P(Driver, AViewSeesOnlyItsLevelsAndLayers) {
    TestClient client;
    const Image row{.extent = {21, 1, 1}, .levels = 4, .layers = 5};
    const Image square{.extent = {20, 20, 1}, .levels = 4, .layers = 20};
    check_last_texel(client, kind_1d, row, {.level = 1, .levels = 2, .layer = 3, .layers = 1}, {10});
    check_last_texel(client, kind_1d_array, row, {.level = 2, .layer = 1, .layers = 3}, {5, 3});
    check_last_texel(client, kind_2d, square, {.level = 3, .layer = 19}, {2, 2});
    check_last_texel(client, kind_2d_array, square, {.level = 1, .levels = 1, .layer = 2, .layers = 1}, {10, 10, 1});
    check_last_texel(client, kind_3d, {.extent = {9, 2, 17}, .levels = 4}, {.level = 2}, {2, 1, 4});
    check_last_texel(client, kind_cube, square, {.level = 1, .layer = 5, .layers = 6}, {10, 10});
    check_last_texel(client, kind_cube_array, square, {.level = 2, .layer = 1, .layers = 12}, {5, 5, 2});
    check_last_texel(client, kind_cube_array, square, {.layer = 7, .layers = 6}, {20, 20, 1});
}

TEST_P(Driver, AViewHasItsOwnFormatAndSwizzle) {
    TestClient client;
    const Image image =
        client.create({.format = VK_FORMAT_B8G8R8A8_SRGB,
                       .flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_EXTENDED_USAGE_BIT});
    client.dispatch(R"(
        layout(binding = 0, r32ui) uniform uimage2D image;
        void main() { imageStore(image, ivec2(0), uvec4(0x04030201)); })",
                    {storage(client.view_of(image, {.format = VK_FORMAT_R32_UINT}))});
    const auto view = [&](VkFormat format, VkComponentMapping swizzle) {
        return sampled(client.view_of(image, {.format = format, .swizzle = swizzle}), client.sampler());
    };
    const MappedBuffer out = client.buffer(16);
    client.dispatch(R"(
        layout(binding = 0) uniform usampler2D integers;
        layout(binding = 1) uniform sampler2D floats;
        layout(binding = 2) buffer Out { uvec4 fetched, filtered, gathered, constant; };
        void main() {
            fetched = texelFetch(integers, ivec2(0), 0);
            filtered = uvec4(round(textureLod(floats, vec2(0.5), 0) * 255));
            gathered = uvec4(round(textureGather(floats, vec2(0.5), 1) * 255));
            constant = textureGather(integers, vec2(0.5), 1);
        })",
                    {view(VK_FORMAT_R8G8B8A8_UINT, {VK_COMPONENT_SWIZZLE_A, VK_COMPONENT_SWIZZLE_ONE,
                                                    VK_COMPONENT_SWIZZLE_IDENTITY, VK_COMPONENT_SWIZZLE_ZERO}),
                     view(VK_FORMAT_B8G8R8A8_UNORM, {VK_COMPONENT_SWIZZLE_G, VK_COMPONENT_SWIZZLE_R,
                                                     VK_COMPONENT_SWIZZLE_ONE, VK_COMPONENT_SWIZZLE_B}),
                     storage(out)});
    EXPECT_EQ(contents(out), (Words{4, 1, 3, 0, 2, 3, 255, 1, 3, 3, 3, 3, 1, 1, 1, 1}));
}

TEST_P(Driver, CopiesBetweenPaddedRowsLayersAndSlices) {
    TestClient client;
    const Image layered = client.create({.format = VK_FORMAT_R32_UINT, .extent = {6, 4, 1}, .levels = 2, .layers = 3});
    const Image volume = client.create({VK_FORMAT_R8G8B8A8_UNORM, {3, 3, 3}, VK_IMAGE_TYPE_3D});
    const MappedBuffer source = client.filled(counting(32));
    check(client.run([&](VkCommandBuffer commands) {
        constexpr VkImageSubresourceLayers two_layers{VK_IMAGE_ASPECT_COLOR_BIT, 1, 1, 2};
        const VkBufferImageCopy padded{4, 5, 3, two_layers, {1, 0, 0}, {2, 2, 1}};
        vkCmdCopyBufferToImage(commands, source.handle, layered.handle, VK_IMAGE_LAYOUT_GENERAL, 1, &padded);
        barrier(commands);
        const VkImageCopy copy{two_layers, {1, 0, 0}, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, {0, 1, 1}, {2, 2, 2}};
        vkCmdCopyImage(commands, layered.handle, VK_IMAGE_LAYOUT_GENERAL, volume.handle, VK_IMAGE_LAYOUT_GENERAL, 1,
                       &copy);
    }));
    EXPECT_EQ(client.download(volume, 8, {.offset = {0, 1, 1}, .extent = {2, 2, 2}}),
              (Words{1, 2, 6, 7, 16, 17, 21, 22}));
}

TEST_P(Driver, ClearsOnlyTheLevelsAndLayersThatAreNamed) {
    TestClient client;
    const Image image = client.create({.format = VK_FORMAT_R32_UINT, .extent = {4, 1, 1}, .levels = 3, .layers = 3});
    check(client.run([&](VkCommandBuffer commands) {
        const auto clear = [&](uint32_t value, const VkImageSubresourceRange& range) {
            const VkClearColorValue color{.uint32 = {value}};
            vkCmdClearColorImage(commands, image.handle, VK_IMAGE_LAYOUT_GENERAL, &color, 1, &range);
            barrier(commands);
        };
        clear(1, {VK_IMAGE_ASPECT_COLOR_BIT, 0, VK_REMAINING_MIP_LEVELS, 0, VK_REMAINING_ARRAY_LAYERS});
        clear(2, {VK_IMAGE_ASPECT_COLOR_BIT, 1, 1, 1, 1});
    }));
    EXPECT_EQ(client.download(image, 12, {.layers = 3}), Words(12, 1));
    EXPECT_EQ(client.download(image, 6, {.level = 1, .layers = 3}), (Words{1, 1, 2, 2, 1, 1}));
    EXPECT_EQ(client.download(image, 3, {.level = 2, .layers = 3}), Words(3, 1));
}

TEST_P(Driver, DescribesWhereTheHostFindsALinearImagesTexels) {
    TestClient client;
    const Image image = client.create({.format = VK_FORMAT_R16_UINT,
                                       .extent = {6, 4, 1},
                                       .levels = 2,
                                       .layers = 2,
                                       .tiling = VK_IMAGE_TILING_LINEAR});
    const VkImageSubresource last{VK_IMAGE_ASPECT_COLOR_BIT, 1, 1};
    VkSubresourceLayout layout;
    vkGetImageSubresourceLayout(client.device, image.handle, &last, &layout);
    EXPECT_EQ((std::array{layout.offset, layout.size, layout.rowPitch, layout.arrayPitch}),
              (std::array<VkDeviceSize, 4>{60 + 48, 12, 6, 60}));
}

} // namespace
} // namespace tepui::vk::testing

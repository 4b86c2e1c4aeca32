// The simulator's image layouts, descriptors and formats, against the library from which both drivers take theirs.
#include <gtest/gtest.h>

#include "fdl/freedreno_layout.h"
#include "freedreno/simulator/descriptors.h"

namespace tepui::adreno {
namespace {

constexpr uint64_t image_address = uint64_t{5} << 32;
constexpr unsigned tiled = 3;

struct MesaImage {
    MesaImage(pipe_format format, unsigned tile_mode, std::array<uint32_t, 3> size, bool is_3d)
        : is_3d(is_3d), depth(size[2]) {
        const struct fd_dev_info chip {};
        layout.tile_mode = tile_mode;
        const uint32_t levels = std::bit_width(std::max({size[0], size[1], is_3d ? depth : 1}));
        fdl6_layout(&layout, &chip, format, 1, size[0], size[1], is_3d ? depth : 1, levels, is_3d ? 1 : depth, is_3d,
                    false, false, nullptr);
    }

    TextureView view(uint32_t first_level = 0) const {
        const fdl_layout* planes[] = {&layout, nullptr, nullptr};
        const fdl_view_args arguments{.chip = 6,
                                      .iova = image_address,
                                      .base_miplevel = first_level,
                                      .level_count = layout.mip_levels - first_level,
                                      .layer_count = is_3d ? 1 : depth,
                                      .swiz = {PIPE_SWIZZLE_X, PIPE_SWIZZLE_Y, PIPE_SWIZZLE_Z, PIPE_SWIZZLE_W},
                                      .format = layout.format,
                                      .type = is_3d ? FDL_VIEW_TYPE_3D : FDL_VIEW_TYPE_2D};
        fdl6_view made{};
        fdl6_view_init(&made, planes, &arguments, false);
        return {std::to_array(made.descriptor), nullptr};
    }

    fdl_layout layout{};
    bool is_3d;
    uint32_t depth;
};

void expect_same_levels(const MesaImage& image, uint32_t first) {
    const TextureView view = image.view(first);
    ASSERT_EQ(view.texture().min_lod, 0);
    for (unsigned level = 0; level < view.texture().levels; ++level) {
        const Surface& surface = view.image.surface(level);
        ASSERT_EQ(surface.is_tiled(), fdl_tile_mode(&image.layout, int(first + level)) != 0);
        ASSERT_EQ(surface.pitch(), fdl_pitch(&image.layout, first + level));
        const uint32_t last = image.is_3d ? view.texture().level_size(level)[2] - 1 : image.depth - 1;
        ASSERT_EQ(view.texture().address + view.image.slice_offset(level, last),
                  image_address + fdl_surface_offset(&image.layout, first + level, last))
            << "level " << first + level;
    }
}

TEST(AdrenoAgainstMesa, LevelsLieWhereTheDriversPutThem) {
    for (const pipe_format format : {PIPE_FORMAT_R8_UNORM, PIPE_FORMAT_R8G8_UNORM, PIPE_FORMAT_Z16_UNORM,
                                     PIPE_FORMAT_R8G8B8A8_UNORM, PIPE_FORMAT_R32G32B32A32_FLOAT, PIPE_FORMAT_ASTC_6x5})
        for (const unsigned tile_mode : {0U, tiled})
            for (const uint32_t width : {5, 16, 33, 100, 256, 300, 1000})
                for (const uint32_t height : {1, 17, 64, 129, 300})
                    for (const bool is_3d : {false, true}) {
                        SCOPED_TRACE(testing::Message() << util_format_name(format) << " in mode " << tile_mode << ", "
                                                        << width << "x" << height << (is_3d ? ", 3D" : ""));
                        const MesaImage image(format, tile_mode, {width, height, 40}, is_3d);
                        expect_same_levels(image, 0);
                        // Without level 0, four bits do not always settle a least slice of 16 pages or more.
                        if (!is_3d || image.layout.slices[image.layout.mip_levels - 1].size0 < 16 * 4096)
                            expect_same_levels(image, 1);
                    }
}

TEST(AdrenoAgainstMesa, TilesAreThoseOfHostImageCopies) {
    const fdl_ubwc_config banks{highest_bank_bit, bank_swizzle_levels, FDL_MACROTILE_4_CHANNEL};
    for (const pipe_format format : {PIPE_FORMAT_R8_UINT, PIPE_FORMAT_R16_UINT, PIPE_FORMAT_R32_UINT,
                                     PIPE_FORMAT_R32G32_UINT, PIPE_FORMAT_R32G32B32A32_UINT}) {
        // The wider one is a multiple of the banks' size.
        for (const uint32_t width : {200U, 4096U}) {
            const uint32_t height = 70, bytes = util_format_get_blocksize(format);
            const MesaImage image(format, tiled, {width, height, 1}, false);
            std::vector<char> linear(size_t{width} * height * bytes), tiles(image.layout.size);
            for (size_t i = 0; i < linear.size(); ++i)
                linear[i] = char(i * 2654435761U >> 13);
            fdl6_memcpy_linear_to_tiled(0, 0, width, height, tiles.data(), linear.data(), &image.layout, 0,
                                        width * bytes, &banks);
            const Surface surface = image.view().image.surface();
            for (uint32_t i = 0; i < width * height; i += 7)
                ASSERT_EQ(std::memcmp(&tiles[surface.offset(i % width, i / width)], &linear[i * bytes], bytes), 0)
                    << util_format_name(format) << ", pixel " << i;
        }
    }
}

// Each plain format that the drivers can sample, through the descriptor's format, swap and swizzle.
TEST(AdrenoAgainstMesa, FormatsDecodeAsMesaUnpacksThem) {
    constexpr uint32_t no_format = 0xff;
    const uint8_t bytes[16] = {0x21, 0x3b, 0xc5, 0x3e, 0x17, 0x39, 0x9a, 0x3f,
                               0x63, 0x35, 0x80, 0xbe, 0x44, 0x38, 2,    64};
    unsigned compared = 0;
    for (unsigned number = 1; number < PIPE_FORMAT_COUNT; ++number) {
        const auto format = pipe_format(number);
        const auto* description = util_format_description(format);
        if (description == nullptr || description->block.width != 1 || description->block.bits == 0 ||
            util_format_is_yuv(format) || util_format_is_depth_or_stencil(format) ||
            util_format_get_num_planes(format) != 1)
            continue;
        constexpr uint8_t identity[] = {PIPE_SWIZZLE_X, PIPE_SWIZZLE_Y, PIPE_SWIZZLE_Z, PIPE_SWIZZLE_W};
        TextureDescriptor words;
        fdl6_buffer_view_init(words.data(), format, identity, image_address, sizeof bytes);
        if (get_field(words[0], 22, 8) == no_format)
            continue;
        const TextureView view(words, nullptr);
        runtime::Memory memory;
        std::ranges::copy(bytes, memory.map("texel", image_address, sizeof bytes).bytes().begin());
        const runtime::Texel texel = runtime::fetch(memory, view.texture(), {});
        runtime::Texel expected;
        util_format_unpack_rgba(format, expected.data(), bytes, 1);
        for (unsigned i = 0; i < 4; ++i) {
            if (view.texture().format.is_integer())
                EXPECT_EQ(texel[i], expected[i]) << description->name;
            else
                EXPECT_NEAR(as_float(texel[i]), as_float(expected[i]), 1e-5) << description->name;
        }
        ++compared;
    }
    EXPECT_GT(compared, 130U);
}

} // namespace
} // namespace tepui::adreno

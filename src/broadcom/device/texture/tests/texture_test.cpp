#include <gtest/gtest.h>

#include "broadcom/device/packets/packets.h"
#include "broadcom/device/texture/mip_tree.h"
#include "broadcom/device/texture/records.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

using runtime::Dimension;
using TextureDataFormat = cle::TextureDataFormats;

// The distances that Mesa's drivers give these images.
TEST(MipTree, PadsAndTilesEachLevel) {
    constexpr uint32_t top = 1 << 24;
    const MipTree square({.address = top, .size = {256, 256, 1}, .levels = 8}, {});
    constexpr Tiling tilings[] = {Tiling::UifXor,    Tiling::Uif,       Tiling::Uif,        Tiling::Uif,
                                  Tiling::UbLinear2, Tiling::UbLinear1, Tiling::LinearTile, Tiling::LinearTile};
    constexpr uint32_t bytes[] = {0, 65536, 16384, 4096, 1024, 256, 64, 64};
    for (uint32_t level = 0, address = top; level < 8; ++level) {
        EXPECT_EQ(square.level(level).tiling, tilings[level]) << level;
        EXPECT_EQ(square.level(level).address, address -= bytes[level]) << level;
    }
    const MipTree odd({.address = top, .size = {300, 270, 1}, .levels = 3}, {});
    EXPECT_EQ(odd.level(0).pitch, 38U);
    EXPECT_EQ(odd.level(1).address, top - 160 * 136 * 4);
    EXPECT_EQ(odd.level(2).address, odd.level(1).address - 128 * 128 * 4);
    // Level 1 has 38 rows of blocks in three columns, and is rounded up to a page.
    EXPECT_EQ(MipTree({.address = top, .size = {192, 608, 1}, .levels = 2}, {}).level(1).address, top - 29 * 4096);
    const MipTree volume({.address = top, .dimension = Dimension::D3, .size = {8, 8, 6}, .levels = 2}, {});
    EXPECT_EQ(volume.level(1).address, top - 4 * 64);
}

class TextureUnits : public testing::TestWithParam<const Model*> {
protected:
    uint32_t allocate(uint32_t bytes) { return uint32_t(gpu.memory.allocate("buffer", bytes).address()); }

    qpu::TextureState find(Dimension dimension = Dimension::D2, bool returns_32_bit = false) {
        cle::encode(gpu.model.version, texture, gpu.memory.writable_view(records, 24).data());
        cle::encode(gpu.model.version, sampler, gpu.memory.writable_view(records + 32, 24).data());
        return TextureRecords(gpu).find(gpu.memory, {records, records + 32, dimension, false, returns_32_bit});
    }
    float red_at(uint32_t x, uint32_t y, int32_t level = 0) {
        return as_float(fetch(gpu.memory, find().texture, {{int32_t(x), int32_t(y)}, 0, level})[0]);
    }

    // From a raster image of bytes to UIF.
    TfuJob tfu_job(uint32_t input, uint32_t width, uint32_t height, uint32_t mipmaps) const {
        TfuJob job{.iia = input, .iis = width, .ioa = texels, .ios = height << 16 | width};
        if (gpu.model.version == 71) {
            job.ioc = divide_up(height, 16) << 16 | 6 << 12 | mipmaps << 4;
        } else {
            job.icfg = mipmaps << 5;
            job.ioa |= 6 << 3;
        }
        return job;
    }

    template <typename Action>
    static std::string fault_of(Action action) {
        try {
            action();
        } catch (const Error& error) {
            return error.what();
        }
        return "";
    }

    Gpu gpu{*GetParam()};
    uint32_t records = allocate(64), texels = allocate(1 << 16) + (1 << 15);
    cle::TextureShaderState texture{.swizzle_a = 5,
                                    .swizzle_b = 4,
                                    .swizzle_g = 3,
                                    .swizzle_r = 2,
                                    .texture_type = uint32_t(TextureDataFormat::R8),
                                    .image_depth = 1,
                                    .image_height = 40,
                                    .image_width = 72,
                                    .texture_base_pointer = texels};
    cle::SamplerState sampler;
};

TEST_P(TextureUnits, TheTmuReadsWhatTheTfuTiledAndReduced) {
    const uint32_t input = allocate(72 * 40);
    for (uint32_t i = 0; i < 72 * 40; ++i)
        gpu.memory.store(input + i, uint8_t(2 * (i % 72 + i / 72)));
    gpu.run(tfu_job(input, 72, 40, 3));
    texture.max_level = 3;
    for (uint32_t level = 0; level < 4; ++level)
        for (uint32_t y = 0; y < 40U >> level; ++y)
            for (uint32_t x = 0; x < 72U >> level; ++x)
                ASSERT_EQ(red_at(x, y, level), float(((2 * (x + y) + 2) << level) - 2) / 255) << level;
    texture.base_level = 1;
    EXPECT_EQ(red_at(0, 0), 2.0F / 255);
}

TEST_P(TextureUnits, TheRequestGivesTheShape) {
    texture.image_height = 2;
    texture.image_depth = 6;
    EXPECT_EQ(find(Dimension::Buffer).texture.size[0], 2 * 16384U + 72);
    EXPECT_EQ(find(Dimension::D3).texture.size[2], 6U);
    EXPECT_EQ(find(Dimension::Cube).texture.layers, 6U);
    EXPECT_EQ(find(Dimension::D2).texture.layers, 1U);
}

TEST_P(TextureUnits, ABorderColourHasItsVersionsForm) {
    const bool is_71 = gpu.model.version == 71;
    sampler.border_color_mode = cle::BorderColorMode::Follows;
    sampler.border_color_word_0 = is_71 ? as_bits(1) : 0x3c00;
    EXPECT_EQ(find().sampler.border[0], as_bits(1));
    sampler.border_color_word_0 = is_71 ? as_bits(1) : 0xffff;
    EXPECT_EQ(find(Dimension::D2, true).sampler.border[0], as_bits(1));
    // Opaque black, in a format that stores alpha first.
    sampler.border_color_mode = cle::BorderColorMode::Mode0001;
    (is_71 ? texture.reverse : texture.reverse_standard_border_color) = true;
    EXPECT_EQ(find().sampler.border, runtime::Texel{as_bits(1)});
}

TEST_P(TextureUnits, WideFloatsAndDepthsAreNotFiltered) {
    EXPECT_TRUE(qpu::blends_texels(find().sampler));
    for (const TextureDataFormat type : {TextureDataFormat::R32f, TextureDataFormat::DepthComp16}) {
        texture.texture_type = uint32_t(type);
        EXPECT_FALSE(qpu::blends_texels(find().sampler));
    }
    sampler.depth_compare_function = cle::CompareFunction::Less;
    EXPECT_TRUE(qpu::blends_texels(find().sampler));
}

TEST_P(TextureUnits, FaultsNameTheirCause) {
    const auto expect_fault = [](const std::string& message, const char* part) {
        EXPECT_NE(message.find(part), std::string::npos) << message;
    };
    const uint32_t input = allocate(64);
    expect_fault(fault_of([&] { gpu.run(tfu_job(input, 72, 40, 0)); }), "load");
    expect_fault(fault_of([&] { gpu.run(tfu_job(input, 0, 1, 0)); }), "empty image");
    expect_fault(fault_of([&] { gpu.run(TfuJob{.icfg = 2}); }), "ICFG");
    const TfuJob huge_linear_tile{.ioa = gpu.model.version == 42 ? 3U << 3 : 0, .ios = ~0U, .ioc = 3 << 12};
    expect_fault(fault_of([&] { gpu.run(huge_linear_tile); }), "no room");
    expect_fault(fault_of([&] { gpu.run(TfuJob{}); }), "output format 0");
    texture.image_height = 4000;
    expect_fault(fault_of([&] { red_at(71, 3999); }), "load");
    texture.flip_texture_y_axis = true;
    expect_fault(fault_of([&] { find(); }), "Flip texture Y Axis");
    texture.texture_type = 127;
    expect_fault(fault_of([&] { find(); }), "texture type 127 is unknown");
}

INSTANTIATE_TEST_SUITE_P(Boards, TextureUnits, testing::Values(&raspberry_pi_4, &raspberry_pi_5),
                         [](const auto& info) { return std::to_string(info.param->version); });

} // namespace
} // namespace tepui::v3d_device

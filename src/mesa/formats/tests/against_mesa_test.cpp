// The runtime's formats and V3D's tiled layouts are written here. These tests compare them with Mesa's own.
#include <algorithm>
#include <cstring>
#include <random>

#include <gtest/gtest.h>

#include "broadcom/device/texture/tiling.h"
#include "mesa/formats/block_decoder.h"
#include "util/bits.h"
#include "util/box.h"
#include "util/format/u_format.h"

extern "C" {
#include "broadcom/common/v3d_tiling.h"
}

namespace tepui::mesa {
namespace {

using runtime::Layout;
using runtime::Numeric;
using v3d_device::Tiling;

std::vector<uint8_t> noise(size_t size) {
    std::mt19937 random(size);
    std::vector<uint8_t> bytes(size);
    for (uint8_t& byte : bytes)
        byte = uint8_t(random());
    return bytes;
}

// The rectangle ends inside utiles, and starts at (start, start).
void expect_mesas_tiling(Tiling tiling, uint32_t texel_bytes, uint32_t utiles_across, uint32_t utiles_down,
                         uint32_t start) {
    SCOPED_TRACE(testing::Message() << "tiling " << int(tiling) << ", texels of " << texel_bytes);
    const uint32_t width = utiles_across * v3d_utile_width(texel_bytes);
    const uint32_t height = utiles_down * v3d_utile_height(texel_bytes);
    const v3d_device::TexelRect rect{start, start, width - start - (width > 2), height - start - (height > 2)};
    const uint32_t stride = width * texel_bytes;
    std::vector<uint8_t> rows = noise(stride * height), expected(rows.size());
    pipe_box box;
    u_box_2d(rect.x, rect.y, rect.width, rect.height, &box);
    v3d_store_tiled_image(expected.data(), stride, rows.data(), stride, v3d_tiling_mode(tiling), texel_bytes, height,
                          &box);

    runtime::Memory memory;
    const runtime::Region& region = memory.allocate("image", rows.size());
    const v3d_device::TiledImage image{uint32_t(region.address()), tiling, texel_bytes, utiles_down / 2};
    image.write(memory, rect, rows.data(), stride);
    EXPECT_TRUE(std::ranges::equal(region.bytes(), expected));

    std::vector<uint8_t> read(rows.size());
    image.read(memory, rect, read.data(), stride);
    for (uint32_t y = 0; y < rect.height; ++y) {
        ASSERT_EQ(std::memcmp(&read[y * stride], &rows[y * stride], rect.width * texel_bytes), 0);
        for (uint32_t x = 0; x < rect.width; ++x)
            ASSERT_EQ(expected[image.offset(rect.x + x, rect.y + y)], rows[y * stride + x * texel_bytes]);
    }
}

TEST(AgainstMesa, TiledLayouts) {
    for (const uint32_t texel_bytes : {1, 2, 4, 8, 16}) {
        for (const uint32_t start : {0, 1}) {
            expect_mesas_tiling(Tiling::LinearTile, texel_bytes, 19, 1, start);
            expect_mesas_tiling(Tiling::LinearTile, texel_bytes, 1, 19, start);
            expect_mesas_tiling(Tiling::UbLinear1, texel_bytes, 2, 10, start);
            expect_mesas_tiling(Tiling::UbLinear2, texel_bytes, 4, 10, start);
            expect_mesas_tiling(Tiling::Uif, texel_bytes, 24, 14, start);
        }
        for (const uint32_t start : {0, 1, 16})
            expect_mesas_tiling(Tiling::UifXor, texel_bytes, 24, 128, start);
    }
}

TEST(AgainstMesa, PlainFormats) {
    const std::pair<runtime::Format, pipe_format> formats[] = {
        {{Layout::BGRA8}, PIPE_FORMAT_B8G8R8A8_UNORM},
        {{Layout::RGBA8, Numeric::Srgb}, PIPE_FORMAT_R8G8B8A8_SRGB},
        {{Layout::RGB8, Numeric::Snorm}, PIPE_FORMAT_R8G8B8_SNORM},
        {{Layout::RG16, Numeric::Snorm}, PIPE_FORMAT_R16G16_SNORM},
        {{Layout::RGBA16, Numeric::Float}, PIPE_FORMAT_R16G16B16A16_FLOAT},
        {{Layout::RGB10A2}, PIPE_FORMAT_R10G10B10A2_UNORM},
        {{Layout::RG11B10, Numeric::Float}, PIPE_FORMAT_R11G11B10_FLOAT},
        {{Layout::B5G6R5}, PIPE_FORMAT_B5G6R5_UNORM},
        {{Layout::A1BGR5}, PIPE_FORMAT_A1B5G5R5_UNORM},
        {{Layout::RGB5A1}, PIPE_FORMAT_R5G5B5A1_UNORM},
        {{Layout::BGR5A1}, PIPE_FORMAT_B5G5R5A1_UNORM},
        {{Layout::ABGR4}, PIPE_FORMAT_A4B4G4R4_UNORM},
        {{Layout::ARGB4}, PIPE_FORMAT_A4R4G4B4_UNORM},
        {{Layout::RGB9E5, Numeric::Float}, PIPE_FORMAT_R9G9B9E5_FLOAT},
    };
    constexpr unsigned count = 1001;
    for (const auto& [format, mesas] : formats) {
        SCOPED_TRACE(util_format_name(mesas));
        std::vector<uint8_t> bytes = noise(count * format.bytes());
        std::vector<runtime::Texel> texels(count), again(count);
        std::vector<float> expected(4 * count);
        format.decode(bytes.data(), texels);
        util_format_unpack_rgba(mesas, expected.data(), bytes.data(), count);
        format.encode(texels, bytes.data());
        format.decode(bytes.data(), again);
        for (unsigned i = 0; i < 4 * count; ++i) {
            const float value = as_float(texels[i / 4][i % 4]);
            ASSERT_EQ(std::isnan(value), std::isnan(expected[i]));
            if (std::isnan(value))
                continue;
            // Mesa leaves the most negative integer below -1.
            ASSERT_FLOAT_EQ(value, format.numeric == Numeric::Snorm ? std::max(expected[i], -1.0F) : expected[i]);
            ASSERT_EQ(as_float(again[i / 4][i % 4]), value);
        }
    }
}

TEST(BlockDecoder, DecodesEachKindOfBlock) {
    std::array<uint32_t, 12 * 12> texels{};
    const auto decode = [&](Layout layout, const std::array<uint32_t, 4>& block) {
        texels.fill(1);
        decode_block({layout}, reinterpret_cast<const uint8_t*>(block.data()),
                     reinterpret_cast<uint8_t*>(texels.data()));
    };
    // Red and blue, of which texel 1 takes the second.
    decode(Layout::Bc1, {0x001ff800, 1 << 2});
    EXPECT_EQ(texels[0], 0xff0000ffU);
    EXPECT_EQ(texels[1], 0xffff0000U);
    decode(Layout::Bc2, {0x70, 0, 0x001ff800, 1 << 2});
    EXPECT_EQ(texels[1], 0x77ff0000U);
    decode(Layout::Bc3, {0x42, 0, 0x001ff800, 1 << 2});
    EXPECT_EQ(texels[1], 0x42ff0000U);
    // A void-extent block has one colour, in 16-bit channels.
    for (auto layout = unsigned(Layout::Astc4x4); layout <= unsigned(Layout::Astc12x12); ++layout) {
        decode(Layout(layout), {0xfffffdfc, 0xffffffff, 0x22221111, 0x44443333});
        const runtime::LayoutInfo& info = runtime::Format{Layout(layout)}.info();
        EXPECT_EQ(std::ranges::count(texels, 0x44332211U), info.block_width * info.block_height) << layout;
    }
}

} // namespace
} // namespace tepui::mesa

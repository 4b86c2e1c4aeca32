#include "runtime/texture.h"

#include <gtest/gtest.h>

#include "util/bits.h"

namespace tepui::runtime {

namespace {

// A float texture in which each texel holds 1000 * layer + 100 * level + 10 * y + x.
class Textures : public testing::Test {
protected:
    void make(Dimension dimension, uint32_t side, uint8_t levels, uint32_t layers = 1) {
        texture = {.format = {Layout::R32, Numeric::Float},
                   .dimension = dimension,
                   .is_array = layers > 1 && dimension != Dimension::Cube,
                   .size = {side, side, 1},
                   .layers = layers,
                   .levels = levels};
        texture.address = memory.allocate("texture", texture.total_bytes()).address();
        for (uint32_t layer = 0; layer < layers; ++layer)
            for (uint32_t level = 0; level < levels; ++level)
                for (uint32_t y = 0; y < side >> level; ++y)
                    for (uint32_t x = 0; x < side >> level; ++x)
                        memory.store(texture.texel_address(level, layer, {x, y, 0}),
                                     float(1000 * layer + 100 * level + 10 * y + x));
    }
    float red(const Lookup& lookup) { return as_float(sample(memory, texture, sampler, lookup)[0]); }

    Memory memory;
    Texture texture;
    Sampler sampler;
};

} // namespace

TEST(Format, EncodesAndDecodes) {
    const auto encoded = [](Format format, Texel texel) {
        uint32_t word = 0;
        format.encode(texel, reinterpret_cast<uint8_t*>(&word));
        return word;
    };
    const Texel colour{as_bits(1), as_bits(0.5F), as_bits(-1), as_bits(2)};
    EXPECT_EQ(encoded({Layout::RGBA8, Numeric::Unorm}, colour), 0xff0080ffU);
    EXPECT_EQ(encoded({Layout::BGRA8, Numeric::Srgb}, colour), 0xffffbc00U);
    EXPECT_EQ(encoded({Layout::RGBA8, Numeric::Snorm}, colour), 0x7f81407fU);
    EXPECT_EQ(encoded({Layout::RG16, Numeric::Float}, colour), 0x38003c00U);
    EXPECT_EQ(encoded({Layout::RG11B10, Numeric::Float}, colour), 0x3c0U | 0x380U << 11);
    EXPECT_EQ(encoded({Layout::RG16, Numeric::Sint}, {uint32_t(-40000), 5}), 0x00058000U);
    const uint8_t bytes[4] = {0x00, 0x80, 0xff, 0xff};
    EXPECT_EQ((Format{Layout::RG16, Numeric::Sint}.decode(bytes)), (Texel{0xffff8000, 0xffffffff, 0, 1}));
}

TEST_F(Textures, WrapAndFilter) {
    make(Dimension::D2, 4, 1);
    EXPECT_EQ(red({.coord = {1.3F, -0.1F}}), 31);
    sampler.wrap = {Wrap::MirroredRepeat, Wrap::ClampToEdge};
    EXPECT_EQ(red({.coord = {1.3F, -0.1F}}), 2);
    EXPECT_EQ(red({.coord = {0.1F, 0.1F}, .offset = {1, 2}}), 21);
    sampler.mag_filter = Filter::Linear;
    EXPECT_EQ(red({.coord = {0.5F, 0.25F}}), 6.5);
    sampler.wrap[0] = Wrap::ClampToBorder;
    sampler.border[0] = as_bits(50);
    EXPECT_EQ(red({.coord = {0, 0.125F}}), 25);
}

TEST_F(Textures, SubtexelBitsRoundBeforeTheNearestTexelIsChosen) {
    make(Dimension::D2, 4, 1);
    EXPECT_EQ(red({.coord = {0.49999F, 0}}), 1);
    sampler.subtexel_bits = 8;
    EXPECT_EQ(red({.coord = {0.49999F, 0}}), 2);
    EXPECT_EQ(red({.coord = {0.499F, 0}}), 1);
}

TEST_F(Textures, ABorderColourFitsTheFormat) {
    make(Dimension::D2, 4, 1);
    sampler.wrap.fill(Wrap::ClampToBorder);
    const auto border_of = [&](Format format, const Texel& color) {
        texture.format = format;
        sampler.border = color;
        return sample(memory, texture, sampler, {.coord = {-1, -1}});
    };
    const auto floats = [](float r, float g, float b, float a) {
        return Texel{as_bits(r), as_bits(g), as_bits(b), as_bits(a)};
    };
    const Texel wide = floats(-1e6F, 0.3F, 1e6F, 0);
    EXPECT_EQ(border_of({Layout::RG8}, wide), floats(0, 0.3F, 0, 1));
    EXPECT_EQ(border_of({Layout::RGBA8, Numeric::Snorm}, wide), floats(-1, 0.3F, 1, 0));
    EXPECT_EQ(border_of({Layout::RGBA16, Numeric::Float}, wide), floats(-65504, 0.3F, 65504, 0));
    EXPECT_EQ(border_of({Layout::RGB32, Numeric::Float}, wide), floats(-1e6F, 0.3F, 1e6F, 1));
    EXPECT_EQ(border_of({Layout::RG8, Numeric::Uint}, {300, 7, 7, 7}), (Texel{255, 7, 0, 1}));
}

TEST_F(Textures, ChooseLevels) {
    make(Dimension::D2, 8, 4);
    sampler.mip_filter = MipFilter::Linear;
    EXPECT_EQ(red({.lod = 1.25F}), 125);
    EXPECT_EQ(red({.bias = 1, .ddx = {0.25F}}), 200);
    Lookup quad[4] = {{}, {.coord = {0.25F}}, {.coord = {0, 0.5F}}, {}};
    set_quad_gradients(quad);
    EXPECT_EQ(red(quad[0]), 200);
    texture.base_level = 1;
    texture.max_level = 2;
    EXPECT_EQ(red({.lod = 9}), 200);
    EXPECT_EQ(texture.query_size(1), (Texel{2, 2, 0, 0}));
    EXPECT_EQ(query_lod(texture, sampler, {.ddx = {1}}), (std::array<float, 2>{1, 2}));
}

TEST_F(Textures, GatherCompareAndFetch) {
    make(Dimension::D2, 4, 1, 3);
    const Lookup between{.coord = {0.5F, 0.25F}, .layer = 1.5F};
    EXPECT_EQ(gather(memory, texture, sampler, between, 0),
              (Texel{as_bits(2011), as_bits(2012), as_bits(2002), as_bits(2001)}));
    sampler.mag_filter = Filter::Linear;
    EXPECT_EQ(red({.coord = {0.5F, 0.25F}, .reference = 12}), 0.25);
    const uint32_t coordinates[] = {3, 2, 1};
    EXPECT_EQ(fetch(memory, texture, texel_index(texture, coordinates))[0], as_bits(1023));
    EXPECT_EQ(fetch(memory, texture, {.coord = {4, 0}}), Texel{});
    image_store(memory, texture, {.coord = {1, 1}}, {5});
    EXPECT_EQ(image_atomic(memory, texture, {.coord = {1, 1}}, AtomicOp::Add, 1), 5U);
}

TEST_F(Textures, CubesAreSeamless) {
    make(Dimension::Cube, 2, 1, 6);
    EXPECT_EQ(red({.coord = {1, 0.5F, -0.5F}}), 1);
    EXPECT_EQ(red({.coord = {0.5F, -1, -0.5F}}), 3011);
    EXPECT_EQ(red({.coord = {0.5F, 0.5F, -1}}), 5000);
    sampler.mag_filter = Filter::Linear;
    EXPECT_EQ(red({.coord = {1, 0.5F, 1}}), (4001 + 0) / 2.0F);
    sampler.seamless_cubes = false;
    sampler.wrap.fill(Wrap::ClampToEdge);
    EXPECT_EQ(red({.coord = {1, 0.5F, 1}}), 4001);
}

TEST_F(Textures, WrapAtASizeThatIsNoPowerOfTwo) {
    make(Dimension::D2, 3, 1);
    sampler.unnormalized = true;
    sampler.wrap = {Wrap::Repeat, Wrap::MirroredRepeat};
    EXPECT_EQ(red({.coord = {-3001, 3004}}), 12);
    sampler.wrap = {Wrap::MirrorClampToEdge, Wrap::MirrorClampToEdge};
    EXPECT_EQ(red({.coord = {-1.5F, -7}}), 21);
}

TEST_F(Textures, AnisotropyKeepsTheSharperLevel) {
    make(Dimension::D2, 8, 4);
    sampler.mip_filter = MipFilter::Nearest;
    const Lookup slanted{.coord = {0.25F, 0}, .ddx = {0.5F}, .ddy = {0, 0.125F}};
    EXPECT_EQ(red(slanted), 200);
    sampler.max_anisotropy = 2;
    EXPECT_EQ(red(slanted), 100.5);
    sampler.max_anisotropy = 16;
    EXPECT_FLOAT_EQ(red(slanted), 1.5);
}

} // namespace tepui::runtime

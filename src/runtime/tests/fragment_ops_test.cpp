#include <gtest/gtest.h>

#include "runtime/blend.h"
#include "runtime/depth_stencil.h"

namespace tepui::runtime {
namespace {

ColorLanes color_in_all_lanes(const Texel& texel) {
    ColorLanes lanes;
    for (unsigned i = 0; i < 4; ++i)
        lanes[i].fill(texel[i]);
    return lanes;
}

uint32_t first_word_written(const ColorWrite& write, const Texel& source, uint32_t old = 0) {
    ColorLanes result;
    write.apply(color_in_all_lanes(source), color_in_all_lanes({old}), result);
    return result[0][7];
}

TEST(DepthStencil, EachOutcomeHasItsOperation) {
    const StencilState back{
        Compare::Equal, StencilOp::Invert, StencilOp::DecrementWrap, StencilOp::Increment, 0x10, 0x0f};
    const DepthStencilState state{
        .depth_compare = Compare::Less, .writes_depth = true, .tests_stencil = true, .back = back};
    QuadWords depth{5, 5, 5, 5}, stencil{1, 0, 0xf0, 0};
    EXPECT_EQ(test_depth_stencil(state, false, 0b0111, {4, 5, 4, 4}, depth, stencil), 0b0100U);
    EXPECT_EQ(depth, (QuadWords{5, 5, 4, 5}));
    EXPECT_EQ(stencil, (QuadWords{0xfe, 0xff, 0xf1, 0}));
}

TEST(DepthStencil, BoundsTestTheStoredDepth) {
    const DepthStencilState state{.tests_bounds = true, .least_depth = 2, .most_depth = 3};
    QuadWords depth{1, 2, 3, 4}, stencil{};
    EXPECT_EQ(test_depth_stencil(state, true, 15, {9, 9, 9, 9}, depth, stencil), 0b0110U);
}

TEST(DepthStencil, DepthsAreClampedAndRounded) {
    EXPECT_EQ(encode_depths(DepthFormat::Unorm24, {-1, 0.25F, 2, NAN}), (QuadWords{0, 0x400000, 0xffffff, 0}));
    EXPECT_EQ(encode_depth(DepthFormat::Float32, -0.0F), 0U);
    EXPECT_EQ((DepthOffset{2, 4, 0, DepthFormat::Float32}.of_polygon(0.125, 0.75F)), 0.25 + 0x1p-22);
    EXPECT_EQ((DepthOffset{-2, 0, -0.125F}.of_polygon(1, 1)), -0.125);
}

TEST(DepthStencil, AnOffsetOfOneUnitAlwaysMovesTheDepth) {
    for (const DepthFormat format : {DepthFormat::Unorm16, DepthFormat::Unorm24})
        for (const float units : {-1.0F, 1.0F}) {
            const double offset = DepthOffset{0, units, 0, format}.of_polygon(0, 0.5F);
            EXPECT_NE(encode_depths(format, {0.5F}, {offset})[0], encode_depth(format, 0.5F));
        }
}

TEST(Blending, ClampsTheSourceFirst) {
    const BlendEquation over{BlendOp::Add, {BlendSource::SourceAlpha}, {BlendSource::SourceAlpha, true}};
    const BlendEquation less{BlendOp::ReverseSubtract, {BlendSource::ConstantAlpha}, {BlendSource::Zero, true}};
    const ColorWrite write{.range = FloatRange{0, 1}, .blend = Blend{over, less, {0, 0, 0, 7}}};
    EXPECT_EQ(first_word_written(write, {as_bits(9), as_bits(-9), 0, as_bits(0.25F)}, 0xff00ff00), 0xbf00bf40);
}

TEST(Blending, IntegersClampOrWrap) {
    ColorWrite write{.format = {Layout::RGBA8, Numeric::Sint}};
    EXPECT_EQ(first_word_written(write, {0x101, uint32_t(-0x101), 0, 0}), 0x807fU);
    write.wraps = true;
    EXPECT_EQ(first_word_written(write, {0x101, uint32_t(-0x101), 0, 0}), 0xff01U);
}

TEST(Blending, TheWriteMaskFollowsTheLayout) {
    ColorWrite write{.format = {Layout::RGBA16, Numeric::Float}};
    write.set_write_mask(0b0110);
    EXPECT_EQ(write.written_bits, (Texel{0xffff0000, 0xffff, 0, 0}));
}

} // namespace
} // namespace tepui::runtime

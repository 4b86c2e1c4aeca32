// Constant folding at each bit size, against results worked out by hand.
#include <gtest/gtest.h>

#include "compiler/nir/form/builder.h"
#include "compiler/nir/form/evaluate.h"
#include "util/bits.h"

namespace tepui::nir {
namespace {

class Folding : public testing::Test {
protected:
    Value f64(double value) { return b.float_constant(value, 64); }
    Value f16(double value) { return b.float_constant(value, 16); }
    uint64_t bits(Value value) const { return shader.constant(value).value(); }
    double real(Value value) const { return float_from_bits<double>(bits(value), shader.bit_size(value)); }

    Shader shader;
    Builder b{shader};
};

TEST_F(Folding, DoublesKeepAllTheirBits) {
    EXPECT_EQ(bits(b.fadd(f64(1), f64(0x1p-52))), 0x3ff0000000000001U);
    EXPECT_EQ(bits(b.fdiv(f64(1), f64(3))), 0x3fd5555555555555U);
    EXPECT_EQ(bits(b.fsqrt(f64(2))), 0x3ff6a09e667f3bcdU);
    EXPECT_EQ(real(b.ffma(f64(1 + 0x1p-30), f64(1 - 0x1p-30), f64(-1))), -0x1p-60);
    EXPECT_EQ(bits(b.flt(f64(1), f64(1 + 0x1p-52))), 1U);
    EXPECT_EQ(bits(b.frexp_exponent(f64(0x1p1000))), 1001U);
    EXPECT_EQ(bits(b.fmin(f64(0.0), f64(-0.0))), uint64_t{1} << 63);
    EXPECT_EQ(bits(b.f2i(f64(0x1p53 - 1), 64)), low_mask(53));
    EXPECT_EQ(real(b.u2f(b.u32(~0U), 64)), 4294967295.0);
}

TEST_F(Folding, OnlyDenormalsOf32BitsAreFlushed) {
    EXPECT_EQ(bits(b.fmul(f64(0x1p-1022), f64(0x1p-52))), 1U);
    EXPECT_EQ(bits(b.fmul(f16(0x1p-14), f16(0x1p-10))), 1U);
    EXPECT_EQ(bits(b.fmul(b.f32(0x1p-126F), b.f32(0.5F))), 0U);
    EXPECT_EQ(bits(b.f2f(f64(0x1p-130), 32)), 0U);
}

TEST_F(Folding, AShaderMayKeepItsDenormals) {
    shader.form.keeps_denormals = true;
    EXPECT_EQ(bits(b.fmul(b.f32(0x1p-126F), b.f32(0.5F))), 0x400000U);
}

// The host's own would be negative on x86.
TEST_F(Folding, NaNsDoNotDependOnTheHost) {
    EXPECT_EQ(bits(b.fsqrt(b.f32(-1))), 0x7fc00000U);
    EXPECT_EQ(bits(b.fdiv(f64(0), f64(0))), 0x7ff8000000000000U);
    EXPECT_EQ(bits(b.fneg(b.u32(0x7fc00001))), 0xffc00001U);
}

// Each exact result is just beside a tie, and would land on it if it were rounded to a wider type first.
TEST_F(Folding, ResultsAreRoundedOnce) {
    EXPECT_EQ(bits(b.f2f(f64(1 + 0x1p-11 + 0x1p-40), 16)), 0x3c01U);
    EXPECT_EQ(bits(b.f2f(f64(1 + 0x3p-11 - 0x1p-40), 16)), 0x3c01U);
    EXPECT_EQ(real(b.ffma(f16(3), f16(683), f16(0x1p-24))), 2050);
    EXPECT_EQ(real(b.u2f(b.constant(0x1000001000000001, 64), 32)), 0x1.000002p60);
}

TEST_F(Folding, IntegersWrapAtTheirSize) {
    for (const unsigned size : {1, 8, 16, 32, 64}) {
        const Value all_ones = b.constant(~uint64_t{0}, size);
        EXPECT_EQ(bits(b.iadd(all_ones, b.constant(1, size))), 0U);
        EXPECT_EQ(bits(b.umul_high(all_ones, all_ones)), low_mask(size) - 1);
        EXPECT_EQ(bits(b.ilt(all_ones, b.constant(0, size))), 1U);
    }
}

TEST_F(Folding, AnIdentityLeavesTheOtherOperandUnchanged) {
    for (unsigned number = 0; number < op_count; ++number) {
        const auto op = Op(number);
        if (!info(op).has(trait::reduction))
            continue;
        for (const unsigned size : {16, 32, 64}) {
            for (const double operand : {-60000.0, -1.5, 0.0, 1.5, 60000.0}) {
                const Value value = b.float_constant(operand, size);
                EXPECT_EQ(b.alu(op, value, b.constant(reduction_identity(op, size), size)), value) << info(op).name;
            }
        }
    }
}

} // namespace
} // namespace tepui::nir

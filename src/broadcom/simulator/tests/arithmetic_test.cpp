#include "broadcom/simulator/arithmetic.h"

#include <cmath>
#include <limits>
#include <random>

#include <gtest/gtest.h>

#include "runtime/special_functions.h"

namespace tepui::qpu {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

uint32_t result_of(Op op, uint32_t a, uint32_t b = 0) {
    Registers registers;
    registers.slots[0].fill(a);
    registers.slots[1].fill(b);
    const Step step{.dest = 0, .a = 0, .b = 1};
    arithmetic_handler(op).for_host()(registers, &step);
    return registers.slots[0].lanes[5];
}

uint32_t result_of(Op op, float a, float b = 0) {
    return result_of(op, as_bits(a), as_bits(b));
}

TEST(QpuArithmetic, BothVersionsOfEachOperationGiveTheSameBits) {
    const float edges[] = {0, 0.5F, 1, 1.5F, 126.5F, 128, 65520, 0x1p31F, 0x1p32F, 0x1p-140F, infinity, std::nanf("")};
    std::mt19937 random(1);
    Registers registers;
    for (unsigned op = 0; op < op_count; ++op) {
        const HandlerVersions handler = arithmetic_handler(Op(op));
        for (int round = 0; handler && round < 200; ++round) {
            for (unsigned source = 0; source < 2; ++source)
                set_lanes(registers.slots[source].lanes, [&](unsigned) {
                    const auto bits = uint32_t(random());
                    return bits % 2 ? bits : as_bits(edges[bits / 2 % std::size(edges)]) | (bits & 1U << 31);
                });
            const Step narrow{.dest = 2, .a = 0, .b = 1}, wide{.dest = 3, .a = 0, .b = 1};
            registers.slots[slot::Rtop].fill(0);
            handler.narrow(registers, &narrow);
            handler.for_host()(registers, &wide);
            ASSERT_EQ(registers.slots[2].lanes, registers.slots[3].lanes) << info(Op(op)).name;
        }
    }
}

TEST(QpuArithmetic, SpecialFunctionsAreWithinOnePlaceOfTheExactResult) {
    const auto expect_near = [](uint32_t bits, double exact, float x) {
        ASSERT_LE(std::abs(int64_t{bits} - as_bits(float(exact))), 1) << x;
    };
    for (uint32_t bits = 1; bits < runtime::float_infinity; bits += 40'009) {
        const float x = as_float(bits);
        expect_near(runtime::sfu_log2(x), std::log2(double(x)), x);
        expect_near(runtime::sfu_exp2(x), std::exp2(double(x)), x);
        expect_near(runtime::sfu_exp2(-x), x > 126 ? 0 : std::exp2(-double(x)), -x);
        if (x <= 0.5F)
            expect_near(as_bits(runtime::sfu_sin(x)), std::sin(std::numbers::pi * x), x);
    }
    for (int power = -126; power < 128; ++power) {
        EXPECT_EQ(as_float(runtime::sfu_exp2(float(power))), std::ldexp(1.0F, power));
        EXPECT_EQ(as_float(runtime::sfu_log2(std::ldexp(1.0F, power))), float(power));
    }
    EXPECT_EQ(runtime::sfu_sin(-0.5F), -1);
    EXPECT_EQ(as_float(runtime::sfu_log2(-0.0F)), -infinity);
    EXPECT_EQ(as_float(runtime::sfu_log2(infinity)), infinity);
    EXPECT_EQ(runtime::sfu_log2(-1), runtime::float_nan);
    EXPECT_EQ(runtime::sfu_exp2(-infinity), 0U);
}

TEST(QpuArithmetic, ConversionsSaturate) {
    EXPECT_EQ(result_of(Op::Ftoiz, -2.9F), uint32_t(-2));
    EXPECT_EQ(result_of(Op::Ftoiz, 0x1p31F), uint32_t{INT32_MAX});
    EXPECT_EQ(result_of(Op::Ftoiz, -infinity), 1U << 31);
    EXPECT_EQ(result_of(Op::Ftoin, runtime::float_nan), 0U);
    EXPECT_EQ(result_of(Op::Ftouz, 0x1.8p31F), 0xc0000000U);
    EXPECT_EQ(result_of(Op::Ftouz, 0x1p40F), UINT32_MAX);
    EXPECT_EQ(result_of(Op::Ftouz, -3.0F), 0U);
    EXPECT_EQ(result_of(Op::Ftosnorm16, -7.0F), 0x8001U);
    EXPECT_EQ(result_of(Op::Ftoc, 0.5F), 3U);
    EXPECT_EQ(result_of(Op::Ftoc, 9.0F), 15U);
}

TEST(QpuArithmetic, ThereIsOneNanAndItLosesAgainstNumbers) {
    EXPECT_EQ(result_of(Op::Fsub, infinity, infinity), runtime::float_nan);
    EXPECT_EQ(result_of(Op::Fmin, runtime::float_nan, as_bits(2.0F)), as_bits(2.0F));
    EXPECT_EQ(result_of(Op::Fmax, as_bits(2.0F), runtime::float_nan), as_bits(2.0F));
    EXPECT_EQ(result_of(Op::Fmin, -0.0F, 0.0F), as_bits(-0.0F));
    EXPECT_EQ(result_of(Op::Fmax, -0.0F, 0.0F), 0U);
}

TEST(QpuArithmetic, PacksThreeHalvesAsSmallFloats) {
    // 1, 2 and 0.5 have the exponents 15, 16 and 14.
    EXPECT_EQ(result_of(Op::V11fpack, 0x40003c00U, 0x3800U), 15U << 6 | 16U << 17 | 14U << 27);
}

} // namespace
} // namespace tepui::qpu

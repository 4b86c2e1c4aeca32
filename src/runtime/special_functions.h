// A special-function unit's exp, log and sin, for one lane.
//
// The hardware's approximations are not published, so these round an almost exact result. They are Taylor series in
// double precision, and not the C library's functions, so that they can be vectorised and give the same bits on every
// host.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "util/bits.h"

namespace tepui::runtime {

inline constexpr uint32_t float_infinity = 0x7f800000, float_nan = 0x7fc00000;

// The polynomial in x whose coefficient of x^n is Coefficient{}(n), for n below Terms.
template <unsigned Terms, unsigned First = 0, typename Coefficient>
double power_series(double x, Coefficient coefficient) {
    constexpr double first = Coefficient{}(First);
    if constexpr (First + 1 == Terms)
        return first;
    else
        return first + x * power_series<Terms, First + 1>(x, coefficient);
}

// base^n / n!
constexpr double taylor_coefficient(double base, unsigned n) {
    return n == 0 ? 1 : taylor_coefficient(base, n - 1) * base / n;
}

// It gives no denormals, even on a chip whose ALUs keep them: Raspberry Pis pass piglit's test of that.
inline uint32_t sfu_exp2(float x) {
    // The sum has no bits left for a fraction, so its lowest bits are x rounded to an integer.
    constexpr float rounder = 0x1.8p23F;
    const float shifted = x + rounder;
    const auto coefficient = [](unsigned n) { return taylor_coefficient(std::numbers::ln2, n); };
    const auto mantissa = float(power_series<10>(x - (shifted - rounder), coefficient));
    const uint32_t in_range = as_bits(mantissa) + (as_bits(shifted) << 23);
    return select_bits(x != x, float_nan, select_bits(x >= 128, float_infinity, select_bits(x < -126, 0, in_range)));
}

inline uint32_t sfu_log2(float x) {
    const bool is_tiny = x < 0x1p-126F;
    const uint32_t normal = select_bits(is_tiny, as_bits(x * 0x1p32F), as_bits(x));
    // With the mantissa m between the roots of a half and of two, log(m) = 2 atanh((m - 1) / (m + 1)) converges fast.
    const int32_t exponent = int32_t(normal - as_bits(std::numbers::sqrt2_v<float> / 2)) >> 23;
    const double mantissa = as_float(normal - (uint32_t(exponent) << 23));
    const double ratio = (mantissa - 1) / (mantissa + 1);
    const auto coefficient = [](unsigned n) { return 2 * std::numbers::log2e / (2 * n + 1); };
    const auto whole = int32_t(uint32_t(exponent) - select_bits(is_tiny, 32, 0));
    const uint32_t finite = as_bits(float(whole + ratio * power_series<7>(ratio * ratio, coefficient)));
    const uint32_t of_positive = select_bits(as_bits(x) == float_infinity, float_infinity, finite);
    return select_bits(x > 0, of_positive, select_bits(x == 0, float_infinity | 1U << 31, float_nan));
}

// sin(pi * x), for x from -0.5 to 0.5.
inline float sfu_sin(double x) {
    const auto coefficient = [](unsigned n) {
        return (n % 2 == 0 ? 1 : -1) * taylor_coefficient(std::numbers::pi, 2 * n + 1);
    };
    return float(x * power_series<8>(x * x, coefficient));
}

// The same for any x.
inline float sfu_sin_of_any(double x) {
    const double half_turns = std::nearbyint(x);
    const bool is_odd = std::nearbyint(half_turns / 2) != half_turns / 2;
    return as_float(as_bits(sfu_sin(x - half_turns)) ^ uint32_t(is_odd) << 31);
}

} // namespace tepui::runtime

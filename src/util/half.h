// IEEE 754 binary16, held as its bits. The conversions work on the bits, so they give the same results whether or not
// the processor has half floats. They have no branches, so that a loop over lanes can be vectorised.
#pragma once

#include <cstdint>

#include "util/bits.h"

namespace tepui {

constexpr float half_to_float(uint16_t half) {
    const uint32_t sign = uint32_t(half & 0x8000) << 16;
    const uint32_t magnitude = uint32_t(half & 0x7fff) << 13;
    // The product moves the exponent from one bias to the other, and normalises denormals on the way.
    const uint32_t finite = as_bits(as_float(magnitude) * 0x1p112F);
    return as_float(sign | finite | (-uint32_t(int32_t(magnitude) >= 0x7c00 << 13) & 0x7f800000));
}

// Rounds to nearest, ties to even.
constexpr uint16_t float_to_half(float value) {
    const auto choose = [](bool condition, uint32_t a, uint32_t b) { return b ^ ((a ^ b) & -uint32_t(condition)); };
    const uint32_t sign = (as_bits(value) >> 16) & 0x8000;
    const uint32_t magnitude = as_bits(value) & 0x7fffffff;
    const auto is_below = [magnitude](float bound) { return int32_t(magnitude) < int32_t(as_bits(bound)); };
    // Adding 0.5 leaves a denormal half's bits, already rounded, at the bottom of the mantissa.
    const uint32_t denormal = as_bits(as_float(magnitude) + 0.5F) - as_bits(0.5F);
    // Adding just under half of the last place, and one more if that place is odd, rounds ties to even. The exponent's
    // bias then goes from 127 to 15.
    const uint32_t normal = (magnitude + 0xfff + ((magnitude >> 13) & 1) - (112U << 23)) >> 13;
    const uint32_t beyond = choose(int32_t(magnitude) > 0x7f800000, 0x7e00, 0x7c00);
    return uint16_t(sign | choose(is_below(0x1p-14F), denormal, choose(is_below(65520), normal, beyond)));
}

uint16_t float_to_half_toward_zero(float value);

} // namespace tepui

// IEEE 754 binary16, held as its bits.
//
// The conversions work on the bits, so they give the same results whether or not the processor has half floats. They
// are inline and choose by masks, not branches, so that a simulator's loop over lanes can be vectorised.
#pragma once

#include <cstdint>

#include "util/bits.h"

namespace tepui {

constexpr float half_to_float(uint16_t half) {
    const uint32_t sign = uint32_t(half & 0x8000) << 16;
    const uint32_t magnitude = uint32_t(half & 0x7fff) << 13;
    // The exponent's bias goes from 15 to 127, and that of an infinity or a NaN on to all ones.
    const uint32_t normal = magnitude + select_bits(int32_t(magnitude) >= 31 << 23, 224U << 23, 112U << 23);
    // A denormal is given a leading one, which the subtraction takes away again while it normalises.
    const uint32_t denormal = as_bits(as_float(magnitude + (113U << 23)) - 0x1p-14F);
    return as_float(sign | select_bits(int32_t(magnitude) < 1 << 23, denormal, normal));
}

// Rounds to nearest, ties to even.
constexpr uint16_t float_to_half(float value) {
    const uint32_t sign = (as_bits(value) >> 16) & 0x8000;
    const uint32_t magnitude = as_bits(value) & 0x7fffffff;
    const auto is_below = [magnitude](uint32_t bound) { return int32_t(magnitude) < int32_t(bound); };
    // Adding 0.5 leaves a denormal half's bits, already rounded, at the bottom of the mantissa.
    const uint32_t denormal = as_bits(as_float(magnitude) + 0.5F) - as_bits(0.5F);
    // Adding just under half of the last place, and one more if that place is odd, rounds ties to even. The exponent's
    // bias then goes from 127 to 15.
    const uint32_t normal = (magnitude + 0xfff + ((magnitude >> 13) & 1) - (112U << 23)) >> 13;
    const uint32_t finite = select_bits(is_below(as_bits(0x1p-14F)), denormal, normal);
    const uint32_t infinite_or_nan = select_bits(is_below(0x7f800001), 0x7c00, 0x7e00);
    return uint16_t(sign | select_bits(is_below(as_bits(65520.0F)), finite, infinite_or_nan));
}

uint16_t float_to_half_toward_zero(float value);

} // namespace tepui

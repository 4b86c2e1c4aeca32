// The conversions work on the bits, so they give the same results whether or not the processor has half floats.
#include "util/half.h"

#include <cmath>

#include "util/bits.h"

namespace tepui {

float half_to_float(uint16_t half) {
    const uint32_t sign = uint32_t(half & 0x8000) << 16;
    const uint32_t magnitude = uint32_t(half & 0x7fff) << 13;
    if ((half & 0x7c00) == 0x7c00)
        return as_float(sign | 0x7f800000 | magnitude);
    // The product moves the exponent from one bias to the other, and normalises denormals on the way.
    return as_float(sign | as_bits(as_float(magnitude) * 0x1p112F));
}

uint16_t float_to_half(float value) {
    const uint32_t sign = (as_bits(value) >> 16) & 0x8000;
    const uint32_t magnitude = as_bits(value) & 0x7fffffff;
    if (std::isnan(value))
        return uint16_t(sign | 0x7e00);
    if (std::fabs(value) >= 65520.0F)
        return uint16_t(sign | 0x7c00);
    // Adding 0.5 leaves a denormal half's bits, already rounded, at the bottom of the mantissa.
    if (std::fabs(value) < 0x1p-14F)
        return uint16_t(sign | (as_bits(std::fabs(value) + 0.5F) - as_bits(0.5F)));
    // Adding just under half of the last place, and one more if that place is odd, rounds ties to even. The exponent's
    // bias then goes from 127 to 15.
    const uint32_t rounded = magnitude + 0xfff + ((magnitude >> 13) & 1);
    return uint16_t(sign | ((rounded - (112U << 23)) >> 13));
}

uint16_t float_to_half_toward_zero(float value) {
    const uint16_t nearest = float_to_half(value);
    return std::fabs(half_to_float(nearest)) > std::fabs(value) ? uint16_t(nearest - 1) : nearest;
}

} // namespace tepui

// IEEE 754 binary16, held as its bits.
#pragma once

#include <cstdint>

namespace tepui {

float half_to_float(uint16_t half);
// Rounds to nearest, ties to even.
uint16_t float_to_half(float value);
uint16_t float_to_half_toward_zero(float value);

} // namespace tepui

#include "util/half.h"

#include <cmath>

namespace tepui {

uint16_t float_to_half_toward_zero(float value) {
    const uint16_t nearest = float_to_half(value);
    return std::fabs(half_to_float(nearest)) > std::fabs(value) ? uint16_t(nearest - 1) : nearest;
}

} // namespace tepui

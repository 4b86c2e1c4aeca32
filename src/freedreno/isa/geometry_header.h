// The words by which the hardware and the shaders of chained stages understand each other.
#pragma once

#include <cstdint>

#include "util/tess_mode.h"

namespace tepui::adreno {

// Fields of the header, which tells a lane which primitive of its wave, input vertex, invocation and output vertex it
// serves. A hull shader's has no output vertex.
namespace header {
inline constexpr unsigned primitive_shift = 0;
inline constexpr unsigned vertex_shift = 6;
inline constexpr unsigned invocation_shift = 11;
inline constexpr unsigned output_shift = 16;
// With Core::shares_hull_inputs, a hull shader finds its primitive here.
inline constexpr unsigned hull_primitive_shift = 16;
} // namespace header

// The flags that a geometry shader outputs with each vertex.
inline constexpr uint32_t stream_flags = 3;
inline constexpr uint32_t strip_start_flag = 4;

// The words of a patch's record in the buffer of factors: its primitive id, then the levels that its domain has.
inline constexpr uint32_t first_outer_level = 1;
constexpr uint32_t first_inner_level(TessDomain domain) {
    return first_outer_level + outer_level_count(domain);
}
constexpr uint32_t factor_record_words(TessDomain domain) {
    return first_inner_level(domain) + inner_level_count(domain);
}

} // namespace tepui::adreno

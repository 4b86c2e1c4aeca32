// The words by which the hardware and the shaders of chained stages understand each other.
#pragma once

#include <cstdint>

namespace tepui::adreno {

// Fields of the header, which tells a lane which primitive of its wave, input vertex, invocation and output vertex it
// serves. A hull shader's has no output vertex.
namespace header {
inline constexpr unsigned primitive_shift = 0;
inline constexpr unsigned vertex_shift = 6;
inline constexpr unsigned invocation_shift = 11;
inline constexpr unsigned output_shift = 16;
} // namespace header

// The flags that a geometry shader outputs with each vertex.
inline constexpr uint32_t stream_flags = 3;
inline constexpr uint32_t strip_start_flag = 4;

} // namespace tepui::adreno

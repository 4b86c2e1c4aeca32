// Enumerants that are newer than the oldest SPIRV-Headers that tepui builds with.
#pragma once

#include <cstdint>

namespace tepui::spirv::newer {

inline constexpr uint32_t capability_quad_control = 5087;
inline constexpr uint32_t capability_cooperative_matrix = 6022;
inline constexpr uint32_t capability_replicated_composites = 6024;
inline constexpr uint32_t capability_float_controls2 = 6029;

inline constexpr uint32_t mode_quad_derivatives = 5088;
inline constexpr uint32_t mode_require_full_quads = 5089;
inline constexpr uint32_t mode_maximally_reconverges = 6023;
inline constexpr uint32_t mode_fast_math_default = 6028;

inline constexpr uint32_t op_constant_replicate = 4461;
inline constexpr uint32_t op_spec_constant_replicate = 4462;
inline constexpr uint32_t op_construct_replicate = 4463;
inline constexpr uint32_t op_quad_all = 5110;
inline constexpr uint32_t op_quad_any = 5111;

// AllowContract, AllowReassoc and AllowTransform.
inline constexpr uint32_t fast_math_transforms = 0x70000;

} // namespace tepui::spirv::newer

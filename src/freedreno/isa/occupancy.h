// How many waves a core holds at once, as each of its resources decides.
#pragma once

#include <algorithm>

#include "freedreno/isa/instruction.h"

namespace tepui::adreno {

inline constexpr uint32_t register_file_vec4s = 96;

// Registers and the branch stack are handed out to pairs of waves.
constexpr uint32_t waves_by_registers(uint32_t vec4s, uint32_t lanes) {
    return std::min(max_waves, 2 * (register_file_vec4s / (std::max(vec4s, 1U) * lanes / single_wave_lanes)));
}

constexpr uint32_t waves_by_branch_stack(uint32_t entries) {
    return 2 * (branch_stack_entries / std::max(entries, 1U));
}

// A launch asks for entries in pairs.
constexpr uint32_t granted_branch_stack(uint32_t entries) {
    return (entries + 1) / 2 * 2;
}

// All waves of a workgroup must be resident for a barrier to open.
constexpr uint32_t resident_waves(uint32_t vec4s, uint32_t branch_stack, uint32_t lanes) {
    return std::min(waves_by_registers(vec4s, lanes), waves_by_branch_stack(granted_branch_stack(branch_stack)));
}

} // namespace tepui::adreno

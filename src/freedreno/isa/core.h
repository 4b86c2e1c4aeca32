// The sizes of a shader core, which differ between chips with the same instruction set, and how many waves they let it
// hold at once. The compiler and the simulator both read them. The figures are those of Mesa's freedreno_devices.py
// and ir3_compiler.c.
#pragma once

#include <algorithm>

#include "freedreno/isa/instruction.h"
#include "util/bits.h"

namespace tepui::adreno {

// The most that instructions can name.
inline constexpr uint32_t max_register_vec4s = lane_registers / 4;

// Registers, the branch stack and shared memory are handed out to pairs of waves.
struct Core {
    uint32_t max_waves; // and so the most in a workgroup
    uint32_t register_vec4s; // for each lane of a pair of single waves
    uint32_t branch_stack_entries;
    uint32_t shared_bytes;
    uint32_t private_bytes; // for each lane
    uint32_t pipeline_const_vec4s; // the stages of a pipeline share the constant file
    uint32_t stage_const_vec4s; // the most for any stage but the vertex stage
    uint32_t hull_input_bytes; // the local memory in which a wave passes its patches to the hull shader

    static constexpr uint32_t shared_granule = 1024;

    uint32_t waves_by_registers(uint32_t vec4s, uint32_t lanes) const {
        return std::min(max_waves, 2 * (register_vec4s / (std::max(vec4s, 1U) * lanes / single_wave_lanes)));
    }
    uint32_t waves_by_branch_stack(uint32_t entries) const {
        return 2 * (branch_stack_entries / std::max(entries, 1U));
    }
    // For workgroups of `waves` that each take `bytes`, which may not be 0.
    uint32_t waves_by_shared_memory(uint32_t bytes, uint32_t waves) const {
        return shared_bytes / align_up(bytes, shared_granule) * align_up(waves, 2);
    }

    // The most registers that let `waves` be resident.
    uint32_t vec4s_for_waves(uint32_t waves, uint32_t lanes) const {
        return std::min(max_register_vec4s, register_vec4s / (divide_up(waves, 2) * lanes / single_wave_lanes));
    }
    // The most registers that give as many waves as `vec4s` do.
    uint32_t vec4s_at_same_waves(uint32_t vec4s, uint32_t lanes) const {
        return vec4s_for_waves(waves_by_registers(std::min(vec4s, max_register_vec4s), lanes), lanes);
    }
};

inline constexpr Core a630_core{.max_waves = 16,
                                .register_vec4s = 96,
                                .branch_stack_entries = 64,
                                .shared_bytes = 32768,
                                .private_bytes = 1U << 17,
                                .pipeline_const_vec4s = 512,
                                .stage_const_vec4s = 256,
                                .hull_input_bytes = 16384};

// A launch asks for entries in pairs.
constexpr uint32_t granted_branch_stack(uint32_t entries) {
    return align_up(entries, 2);
}

} // namespace tepui::adreno

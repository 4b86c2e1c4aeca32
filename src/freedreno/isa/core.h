// What differs between the shader cores of Adreno chips: their sizes, delays and features, and how many waves a core
// holds at once. The compiler, the validator and the simulator all ask this description, and never a chip's name. The
// facts are those of Mesa's freedreno_devices.py and ir3_compiler.c.
#pragma once

#include <algorithm>

#include "freedreno/isa/instruction.h"
#include "util/bits.h"

namespace tepui::adreno {

// The most that instructions can name.
inline constexpr uint32_t max_register_vec4s = lane_registers / 4;

// The slots that must pass between an ALU result and its use.
struct Delays {
    uint8_t alu = 3; // by an ALU instruction at the same width
    uint8_t other = 6; // in any other way
    uint8_t third_source = 2; // mad reads its third source so many slots late
    bool all_read_late = false; // and so does the rest of category 3

    unsigned lateness_of(Op op) const {
        return info(op).is_late || (all_read_late && info(op).category == 3) ? third_source : 0;
    }
};

// No chip has a longer one.
inline constexpr unsigned longest_delay = Delays{}.other;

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

    uint32_t generation = 6; // the seventh has other encodings, alias.tex, stsc, ccinv, lock and unlock
    Delays delays;
    uint32_t max_samples = 4; // in a pixel
    bool has_scalar_alu = false; // arithmetic into shared registers, shared halves, and ldc.u
    bool has_lane_exchange = false; // getfiberid, getlast, brcst.active and the quad shuffles, in every stage
    bool has_dot_products = false; // dp2acc and dp4acc
    bool has_signed_dot_products = false; // dp4acc can take its second source as signed, and always saturates right
    bool has_sad = false; // the sum of three
    bool has_buffer_offsets = false; // isam.v, and an immediate offset in it, in ldib and in stib
    bool has_half_storage = false; // turnip's storage buffers are textures of 16-bit elements
    bool has_byte_storage = false; // and are followed by a texture of bytes, for the typed ldib and stib
    bool has_wide_atomics = false; // of 64 bits, on buffers and global memory
    bool has_early_preamble = false; // one that needs only the scalar ALU can run before any wave
    bool has_target_aliases = false; // alias.rt
    bool loads_consts_in_preamble = false; // Mesa's drivers upload no constants, but hand over uniform buffers
    bool shares_hull_inputs = false; // patches reach the hull shader by stl and ldl, and it starts with a barrier
    bool idles_after_predication = false; // see idle_slots_after()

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
        return vec4s_for_waves(waves_by_registers(std::min(vec4s, vec4s_for_waves(1, lanes)), lanes), lanes);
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

inline constexpr Core a660_core = [] {
    Core core = a630_core;
    core.register_vec4s = 64;
    core.has_scalar_alu = core.has_lane_exchange = core.has_dot_products = core.has_sad = true;
    core.has_buffer_offsets = core.has_half_storage = core.shares_hull_inputs = core.idles_after_predication = true;
    return core;
}();

inline constexpr Core a750_core = [] {
    Core core = a660_core;
    core.register_vec4s = 96;
    core.stage_const_vec4s = 512;
    core.generation = 7;
    core.max_samples = 8;
    core.delays = {.alu = 2, .other = 5, .third_source = 1, .all_read_late = true};
    core.has_signed_dot_products = core.has_byte_storage = core.has_wide_atomics = true;
    core.has_early_preamble = core.has_target_aliases = core.loads_consts_in_preamble = true;
    return core;
}();

// A launch asks for entries in pairs.
constexpr uint32_t granted_branch_stack(uint32_t entries) {
    return align_up(entries, 2);
}

} // namespace tepui::adreno

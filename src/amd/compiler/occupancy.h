// How many waves a SIMD can keep resident, and the decisions that follow from that: the order of nir, the register
// budget and the layout of what is spilled. A SIMD hides latency by switching between waves, and its VGPRs are shared
// among them, so the fewer a shader takes the better. Every wave gets all the SGPRs.
#pragma once

#include "amd/compiler/launch.h"
#include "amd/compiler/machine_code.h"
#include "compiler/compiled.h"
#include "compiler/options.h"

namespace tepui::rdna {

// The part of a chip's description that only this back end reads. VGPRs are counted for waves of 32 lanes.
struct ShaderCore {
    uint32_t vgprs_per_simd;
    uint32_t vgpr_granule; // a wave is given a multiple of this many
    uint32_t waves_per_simd;
    uint32_t lds_bytes; // that the four SIMDs of a workgroup processor share
    uint32_t lds_granule;
    uint32_t scratch_bytes_per_wave; // the most that a launch can ask for
    uint32_t scratch_granule;
};
ShaderCore shader_core(const Chip& chip);

class Occupancy {
public:
    // `group_threads` are those of a workgroup, or of an NGG subgroup.
    Occupancy(const Chip& for_chip, Stage for_stage, uint32_t lanes, uint32_t group_threads);

    uint32_t allocated_vgprs(uint32_t needed) const;
    uint32_t waves_by_vgprs(uint32_t needed) const;
    uint32_t vgprs_with_waves(uint32_t waves) const;
    // The most VGPRs that allow as many waves as `needed` do.
    uint32_t free_vgprs(uint32_t needed) const { return vgprs_with_waves(waves_by_vgprs(needed)); }
    // The most VGPRs with which all the waves of a workgroup still fit on the four SIMDs of a workgroup processor.
    uint32_t vgpr_ceiling() const { return vgprs_with_waves((group_waves_ + 3) / 4); }
    uint32_t waves_by_lds(uint32_t bytes) const;
    uint32_t resident_waves(const ShaderLaunch& launch) const;
    // RADV counts the waves of other stages as if each had 32 lanes.
    uint32_t reported(uint32_t waves) const { return stage == Stage::Fragment ? waves : waves * wave_size / 32; }

    const Chip& chip;
    const ShaderCore core;
    const Stage stage;
    const uint32_t wave_size;

private:
    uint32_t for_wave_size(uint32_t vgprs) const { return vgprs * 32 / wave_size; }

    uint32_t group_waves_; // of a workgroup, or of an NGG subgroup
};

// Reorders lowered nir for less register pressure, where that gains enough waves.
ScheduleMode order_for_pressure(nir::Shader& shader, const Occupancy& occupancy, const CompileOptions& options);

struct RegisterBudget {
    uint32_t vgprs_needed = 0; // to spill no VGPR
    mir::Counts for_scheduling{};
    mir::Counts for_allocation{};
    uint32_t waves = 0; // that fit if it is all used
    uint32_t vgprs_for_samples = 0; // all of them, if waves were given up to have more loads in flight
};
// The most VGPRs that cost no wave beyond those that the program must lose anyway, or that allow `most_waves`.
RegisterBudget choose_budget(const mir::Pressure& pressure, const Selection& selection, const Occupancy& occupancy,
                             const CompileOptions& options, uint32_t most_waves);

// Places what lies beyond the allocated registers, and sets the launch's VGPRs and scratch. The shader's own arrays
// take the first `array_bytes` of each lane's scratch.
Layout lay_out(const mir::Allocation& allocation, const Selection& selection, uint32_t array_bytes,
               const Occupancy& occupancy, ShaderLaunch& launch);

} // namespace tepui::rdna

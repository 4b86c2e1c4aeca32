#include "amd/compiler/occupancy.h"

#include <algorithm>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/explain.h"
#include "compiler/nir/scheduling/schedule.h"
#include "util/bits.h"

namespace tepui::rdna {
namespace {

// Only VGPRs limit occupancy. A lane mask weighs a little, so that comparisons do not pile up ahead of their uses.
constexpr uint32_t vgpr_weight = 4;
// That selection adds to what nir shows, for addresses and tuples.
constexpr uint32_t unseen_vgprs = 3;

// Tells nir's scheduler what each value weighs.
class VgprCosts : public nir::ScheduleCallbacks {
public:
    explicit VgprCosts(const nir::Shader& shader)
        : files_(choose_register_files(shader, nir::find_divergence(shader))) {}

    uint32_t latency(const nir::Shader&, nir::InstrId) const override { return 0; }
    uint32_t weight(const nir::Shader& shader, nir::InstrId index) const override {
        return shader[index].bit_size == 1     ? 1
               : files_[index] == File::Scalar ? 0
                                               : vgpr_weight * divide_up(shader[index].bit_size, 32);
    }

private:
    std::vector<File> files_;
};

// The tightest order puts each load just before its use, so every wave waits longer. That pays if it avoids spills, or
// gains waves and leaves more than six wave64s to hide the waits, or doubles the waves.
bool is_worth_reordering(uint32_t incoming, uint32_t reordered, const Occupancy& occupancy) {
    const uint32_t waves = occupancy.waves_by_vgprs(reordered);
    const uint32_t before = occupancy.waves_by_vgprs(incoming);
    const bool gains = waves > occupancy.waves_by_vgprs(incoming + unseen_vgprs);
    return incoming > 248 || (gains && waves * occupancy.wave_size > 6 * 64) || waves >= 2 * before;
}

// An estimate. Over a whole program more SGPRs are spilled than are too many at its peak, hence the factor of two.
uint32_t vgprs_for_sgpr_spills(const mir::Pressure& pressure, unsigned wave_size) {
    return divide_up(2 * (std::max<uint32_t>(pressure.required[SgprBank], spill_base_sgpr) - spill_base_sgpr),
                     wave_size);
}

// Enough for the inputs, and for the operands of any one instruction.
constexpr uint32_t min_working_vgprs = 24;

} // namespace

Occupancy::Occupancy(const Chip& for_chip, Stage for_stage, uint32_t lanes, uint32_t group_threads)
    : chip(for_chip), core(shader_core(chip)), stage(for_stage), wave_size(lanes),
      group_waves_(divide_up(std::max(group_threads, 1U), wave_size)) {}

uint32_t Occupancy::allocated_vgprs(uint32_t needed) const {
    return std::min(align_up(std::max(needed, 1U), for_wave_size(core.vgpr_granule)), vgpr_count);
}

uint32_t Occupancy::waves_by_vgprs(uint32_t needed) const {
    // The last granule may reach past the VGPRs that a wave can name.
    const uint32_t taken = align_up(allocated_vgprs(needed), for_wave_size(core.vgpr_granule));
    return std::min(core.waves_per_simd, for_wave_size(core.vgprs_per_simd) / taken);
}

uint32_t Occupancy::vgprs_with_waves(uint32_t waves) const {
    const uint32_t granule = for_wave_size(core.vgpr_granule);
    return std::min(vgpr_count, for_wave_size(core.vgprs_per_simd) / waves / granule * granule);
}

uint32_t Occupancy::waves_by_lds(uint32_t bytes) const {
    return divide_up(core.lds_bytes / align_up(bytes, core.lds_granule) * group_waves_, 4);
}

uint32_t Occupancy::resident_waves(const ShaderLaunch& launch) const {
    const uint32_t waves = waves_by_vgprs(launch.vgprs);
    return launch.lds_bytes == 0 ? waves : std::min(waves, waves_by_lds(launch.lds_bytes));
}

// This only brings the pressure down. mir's scheduler later spends the registers that are free on hiding latency. A
// shader that is already at full occupancy is left alone, and a tiny one is not even measured.
ScheduleMode order_for_pressure(nir::Shader& shader, const Occupancy& occupancy, const CompileOptions& options) {
    const bool fallback = options.stress.fallback_scheduler;
    const auto decide = [&](ScheduleMode mode, const char* reason) {
        if (shader.log)
            nir::log_decision(shader, Decision::Topic::Schedule, {},
                              std::string(schedule_mode_name(mode)) + " mode: " + reason);
        return mode;
    };
    constexpr const char* costs_no_wave = "the order of the source costs no wave";
    if (!fallback && shader.size() <= occupancy.free_vgprs(1))
        return decide(ScheduleMode::Latency, costs_no_wave);
    const VgprCosts costs(shader);
    nir::Scheduler scheduler(shader, costs);
    scheduler.show_graphs(options);
    const uint32_t free_of_charge = vgpr_weight * (occupancy.free_vgprs(1) - 4);
    if (!fallback && scheduler.incoming_peak() <= free_of_charge)
        return decide(ScheduleMode::Latency, costs_no_wave);
    const nir::Schedule schedule = scheduler.run(fallback ? ScheduleMode::Fallback : ScheduleMode::Pressure);
    const uint32_t incoming = scheduler.incoming_peak() / vgpr_weight, reordered = schedule.peak / vgpr_weight;
    if (!fallback && !is_worth_reordering(incoming, reordered, occupancy))
        return decide(ScheduleMode::Latency, "the tightest order gains too few waves for its longer waits");
    nir::apply_schedule(shader, schedule);
    return decide(schedule.mode, "the order of the source would cost waves");
}

RegisterBudget choose_budget(const mir::Pressure& pressure, const Selection& selection, const Occupancy& occupancy,
                             const CompileOptions& options, uint32_t most_waves) {
    const uint32_t reserved = selection.uses_whole_wave_vgprs ? whole_wave_vgprs : 0;
    const uint32_t for_sgprs = vgprs_for_sgpr_spills(pressure, occupancy.wave_size);
    const uint32_t needed =
        std::max(pressure.required[VgprBank], for_sgprs != 0 ? min_working_vgprs : 0) + for_sgprs + reserved;
    const bool takes_all = options.stress.min_threads || options.stress.spill_all;
    const uint32_t ceiling =
        std::min(occupancy.vgpr_ceiling(), vgpr_count - (selection.uses_shared_vgprs ? shared_vgprs : 0));
    const uint32_t waves = std::min(most_waves, occupancy.waves_by_vgprs(takes_all ? vgpr_count : needed));
    const uint32_t vgprs = std::min(ceiling, occupancy.vgprs_with_waves(waves)) - reserved;
    // Spilled SGPRs leave the other values what they need, up to half of the VGPRs. The rest of them go to scratch.
    const uint32_t kept = std::max(min_working_vgprs, std::min(pressure.required[VgprBank], vgprs / 2));

    mir::Counts counts{};
    counts[SgprBank] = spill_base_sgpr;
    counts[VgprBank] = vgprs;
    counts[LaneBank] = options.stress.tight_registers ? spill_transit_vgprs + 1 : vgprs - kept;
    RegisterBudget budget{needed, counts, counts, occupancy.waves_by_vgprs(vgprs + reserved)};
    budget.for_scheduling[VgprBank] -= std::min(for_sgprs, vgprs / 2);
    return budget;
}

Layout lay_out(const mir::Allocation& allocation, const Selection& selection, uint32_t array_bytes,
               const Occupancy& occupancy, ShaderLaunch& launch) {
    Layout layout{.lane_vgpr = std::max(allocation.used[VgprBank], selection.input_vgprs),
                  .first_spill_byte = align_up(array_bytes, 4)};
    // A row is a VGPR's worth of spilled SGPRs.
    const uint32_t rows = divide_up(allocation.used[LaneBank], launch.wave_size), hosts = allocation.budget[LaneBank];
    const uint32_t resident_rows = rows <= hosts ? rows : hosts - spill_transit_vgprs;
    layout.resident_lane_slots = resident_rows * launch.wave_size;
    layout.transit_vgpr = layout.lane_vgpr + resident_rows;
    layout.whole_wave_vgpr = layout.lane_vgpr + std::min(rows, hosts);
    layout.first_lane_slot_byte = layout.first_spill_byte + 4 * allocation.used[ScratchBank];
    launch.vgprs =
        occupancy.allocated_vgprs(layout.whole_wave_vgpr + (selection.uses_whole_wave_vgprs ? whole_wave_vgprs : 0));
    layout.shared_vgpr = launch.vgprs;
    const uint64_t scratch = (layout.first_lane_slot_byte + uint64_t{4} * (rows - resident_rows)) * launch.wave_size;
    occupancy.chip.check_limit(scratch, occupancy.core.scratch_bytes_per_wave, "bytes of scratch for each wave");
    launch.scratch_bytes_per_wave = align_up(scratch, occupancy.core.scratch_granule);
    layout.has_scratch = scratch != 0;
    return layout;
}

} // namespace tepui::rdna

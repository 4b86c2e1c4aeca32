// The scheduler first gets the VGPRs that cost no wave. If the program still waits for memory again and again, more
// VGPRs may let those loads overlap. It is then scheduled once more with those of five eighths of the waves, and that
// order is kept if it gains about as much in the time of a wave as it loses in waves. Most programs never get that far.
#include "amd/compiler/hide_latency.h"

#include <algorithm>

#include "amd/isa/timing.h"
#include "compiler/mir/analysis/liveness.h"
#include "util/loop_nest.h"
#include "util/pool_vector.h"

namespace tepui::rdna {
namespace {

// With this many VGPRs enough loads overlap, and no further wave is given up.
constexpr uint32_t ample_vgprs = 48;

struct WaveTime {
    uint64_t cycles = 0;
    uint64_t avoidable = 0; // spent on waits for loads after the first wait of their block
    uint32_t loaded_vgprs = 0; // the most in one block
};

// Counts only the issue of instructions and the waits for vector loads. Blocks weigh as in estimate_cycles().
WaveTime estimate_wave_time(const mir::Program& program, unsigned wave_size) {
    WaveTime time;
    PoolVector<uint32_t> arrival(program.values.size());
    uint32_t clock = 0;
    for (const mir::Block& block : program.blocks) {
        const uint32_t start = clock;
        uint32_t waited = 0, loaded = 0;
        for (const mir::InstrId id : program.instrs_of(block)) {
            const mir::Instr& instr = program.instrs[id];
            const uint32_t before = clock;
            program.for_each_value(program.local_srcs(instr),
                                   [&](mir::ValueId value) { clock = std::max(clock, arrival[value]); });
            waited += clock - before;
            const Unit unit = instr.opcode < op_count ? info(Op(instr.opcode)).unit : Unit::Salu;
            if (unit == Unit::Vmem)
                program.for_each_value(program.defs(instr), [&](mir::ValueId value) {
                    arrival[value] = clock + result_latency(unit);
                    ++loaded;
                });
            clock += issue_cycles(unit, wave_size);
        }
        uint64_t weight = 1;
        for (unsigned depth = 0; depth < std::min(block.loop_depth, LoopNest::estimated_depth); ++depth)
            weight *= LoopNest::estimated_turns;
        time.cycles += weight * (clock - start);
        time.avoidable += weight * (waited - std::min(waited, result_latency(Unit::Vmem)));
        time.loaded_vgprs = std::max(time.loaded_vgprs, loaded);
    }
    return time;
}

// Whether a wave that takes `after` cycles instead of `before` is worth the loss of waves. Those count for a little
// less than their share, since the last ones mostly wait for a unit that the others keep busy.
bool is_worth_waves(uint64_t before, uint64_t after, uint32_t waves, uint32_t fewer_waves) {
    constexpr uint32_t slack = 4;
    return after * (waves + slack) < before * (fewer_waves + slack);
}

} // namespace

RegisterBudget hide_latency(mir::Program& program, const mir::Pressure& pressure, const Selection& selection,
                            const Occupancy& occupancy, uint32_t lds_bytes, const CompileOptions& options,
                            const codegen::MirPasses& passes) {
    // In a full register file, a vector only finds room if others move, and the move of a result waits for its load.
    const auto schedule = [&](mir::Counts counts, uint32_t spare) {
        counts[VgprBank] -= selection.wide_loads >= 3 ? spare : 0;
        passes.schedule(program, LatencyModel(occupancy.wave_size), counts);
    };
    const RegisterBudget budget = choose_budget(pressure, selection, occupancy, options,
                                                lds_bytes != 0 ? occupancy.waves_by_lds(lds_bytes) : ~0U);
    schedule(budget.for_scheduling, 1);
    const uint32_t vgprs = budget.for_scheduling[VgprBank];
    if (budget.vgprs_needed + selection.loaded_vgprs <= vgprs || vgprs + whole_wave_vgprs >= ample_vgprs)
        return budget;

    const WaveTime time = estimate_wave_time(program, occupancy.wave_size);
    RegisterBudget larger = choose_budget(pressure, selection, occupancy, options, budget.waves * 5 / 8);
    if (larger.waves == budget.waves || budget.vgprs_needed + time.loaded_vgprs <= vgprs ||
        !is_worth_waves(time.cycles, time.cycles - time.avoidable, budget.waves, larger.waves))
        return budget;
    const auto first_order = program.order;
    schedule(larger.for_scheduling, 4);
    if (is_worth_waves(time.cycles, estimate_wave_time(program, occupancy.wave_size).cycles, budget.waves,
                       larger.waves)) {
        larger.vgprs_for_samples = occupancy.vgprs_with_waves(larger.waves);
        return larger;
    }
    program.order = first_order;
    mir::mark_deaths(program);
    return budget;
}

} // namespace tepui::rdna

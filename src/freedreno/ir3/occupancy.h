// Decides how many registers a shader gets, and so how many of its waves a core holds. More waves hide more latency,
// so the aim is the highest wave count that needs no spills, with every register that this count leaves room for.
//
// It is settled in two steps, and nothing is compiled twice. The nir scheduler orders the code to meet a target, and
// then the pressure that mir measures fixes the budget for allocation.
#pragma once

#include "compiler/explanation.h"
#include "compiler/mir/passes.h"
#include "freedreno/ir3/machine.h"

namespace tepui::ir3 {

class RegisterPlan {
public:
    // Decisions are recorded in `explanation` unless it is null.
    RegisterPlan(Context& context, Explanation* explanation) : context_(context), explanation_(explanation) {}

    // Orders the lowered nir, to hide latency if it fits the target already, and otherwise to lower its pressure.
    ScheduleMode schedule_nir();
    mir::Counts choose_budget(const mir::Pressure& pressure, bool has_barrier);
    // For the finished shader.
    OccupancyReport explain(const Statistics& statistics) const;

private:
    void choose_target();
    uint32_t waves_with(uint32_t vec4s) const { return context_.core.waves_by_registers(vec4s, context_.lanes()); }
    uint32_t at_same_waves(uint32_t vec4s) const { return context_.core.vec4s_at_same_waves(vec4s, context_.lanes()); }

    Context& context_;
    Explanation* explanation_;
    uint32_t target_vec4s_ = 0;
    uint32_t source_units_ = 0; // that are live at once in the order of the source
    uint32_t needed_units_ = 0;
};

// The part of a budget that mir's scheduler may fill.
mir::Counts budget_for_scheduling(mir::Counts budget);

// The waves that a core holds of a finished shader.
uint32_t resident_waves(const Context& context);

} // namespace tepui::ir3

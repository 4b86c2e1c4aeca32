// mir's passes, in the order in which they run: prepare, measure_pressure, schedule (scheduling/schedule.h), allocate
// and schedule_allocated. Back ends call them through codegen::MirPasses.
//
// The back end picks its register budget, and with it the occupancy, from the measured pressure. Scheduling then stays
// within that budget and allocation always meets it, so nothing is compiled twice.
#pragma once

#include <functional>

#include "compiler/mir/form/mir.h"

namespace tepui::mir {

// Checks the input contract, and throws an internal error that names the instruction that breaks it. It takes a
// finished program, before or after prepare().
void validate(const Program& program);

// Rewrites variables into SSA, removes dead code, copies values that one instruction needs in two places, and
// computes liveness. Call it again after changing the program by hand.
void prepare(Program& program);

struct Pressure {
    Counts peak{}; // the most units in use at once
    Counts required{}; // the least budget that needs no spills, which a fixed register can raise above the peak
};

// Takes one walk over the program. It is exact, except that in a very large program a peak above its bank's size may
// be too low (see analysis/live_in.cpp).
Pressure measure_pressure(const Program& program);
// A budget to which spilling can always bring the program, in the banks that can be spilled.
Counts minimum_budget(const Program& program);
// The units of `bank` that are in use at each position of Program::order.
std::vector<uint32_t> pressure_profile(const Program& program, BankId bank);
// The values that are live just before an instruction, and those that it defines.
std::vector<ValueId> live_values_at(const Program& program, InstrId instr);

struct AllocateOptions {
    Counts budget{}; // 0 stands for the bank's size. For a hosted bank: the most host registers that it may take
    bool check = false; // run validate() and the symbolic checker
    // The stress modes, which force the paths that few shaders reach.
    bool skip_optimistic = false; // always search for the cheapest range to clear, and move values on purpose
    bool tight_registers = false; // a bank that can spill gets about half of its peak
    bool spill_all = false; // every value of such a bank is reloaded for each use
    // If set, it is called after spilling and before registers are assigned, so that the program can be shown there.
    std::function<void()> after_spilling;
};

struct Allocation {
    Counts used{}; // one past the highest ordinary register or slot, less Bank::first
    Counts budget{}; // what was left after reserves; reserved registers start at Bank::first + this
    uint32_t spills = 0; // values stored
    uint32_t fills = 0; // values reloaded
    uint32_t moves = 0; // Copy and Swap instructions
    uint32_t pessimistic = 0; // operands that found no free range, so that one had to be cleared
    std::vector<ValueId> spilled; // the values that were stored, as numbered before allocation
    std::vector<ValueId> reloaded; // likewise
};

// Spills to the budget and gives every operand its register. Afterwards there are no phis and no groups, operands'
// values mean nothing, and the only pseudo instructions are Entry, Copy, Swap, Spill and Reload. It throws
// ErrorKind::Limit only if a budget is below minimum_budget(), or if a bank that cannot be spilled overflows.
Allocation allocate(Program& program, const AllocateOptions& options);

} // namespace tepui::mir

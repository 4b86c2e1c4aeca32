// mir's passes, in the order in which a back end calls them:
//   prepare, measure_pressure (which settles occupancy), schedule (schedule.h), allocate, schedule_allocated.
#pragma once

#include <functional>

#include "compiler/mir/form/mir.h"

namespace tepui::mir {

// Checks the input contract, and throws an internal error that names the instruction that breaks it. For a
// finished program, before or after prepare().
void validate(const Program& program);

// Rewrites variables into SSA, removes dead code, copies values that one instruction needs in two places, and
// computes liveness. Call it again after changing the program by hand.
void prepare(Program& program);

struct Pressure {
    Counts peak{}; // the most registers in use at once
    Counts required{}; // the least budget that needs no spills: counts fixed registers, and lendable ones off
    std::array<InstrId, max_banks> peak_at{};
};

// One walk over the program. Exact, except that in a very large one a peak above its bank's size may be too low.
Pressure measure_pressure(const Program& program);
// A budget to which spilling can always bring the program, if all its classes can be spilled.
Counts minimum_budget(const Program& program);
// The registers of `bank` in use at each entry of Program::order.
std::vector<uint32_t> pressure_profile(const Program& program, BankId bank);
// The values that are live just before an instruction, or that it defines.
std::vector<ValueId> live_values_at(const Program& program, InstrId instr);

// A target's own taste in registers.
class Preferences {
public:
    virtual ~Preferences() = default;
    // Asked about the free registers for a single value that no copy ties to one. The cheapest wins, and 0 ends the
    // search.
    virtual uint32_t cost(const Program& program, const Instr& instr, ValueId value, uint32_t reg) const = 0;
};

struct AllocateOptions {
    Counts budget{}; // 0 stands for the bank's size. For a hosted bank: the most host registers that it may take
    bool check = false; // run validate() and the symbolic checker
    bool skip_optimistic = false; // the stress modes
    bool tight_registers = false;
    bool spill_all = false;
    const Preferences* preferences = nullptr;
    // If set, it is called after spilling and before registers are assigned, so that the program can be shown there.
    std::function<void()> after_spilling;
};

struct Allocation {
    Counts used{}; // one past the highest ordinary register or slot, less Bank::first
    Counts budget{}; // what was left after reserves; reserved registers start at Bank::first + this
    uint32_t spills = 0; // values stored
    uint32_t fills = 0; // values reloaded
    uint32_t rematerialized = 0;
    uint32_t moves = 0; // Copy and Swap instructions
    uint32_t pessimistic = 0; // operands placed by the pessimistic path
    std::vector<ValueId> spilled; // the values that were stored, as numbered before allocation
    std::vector<ValueId> reloaded; // likewise
};

// Spills to the budget and gives every operand its register. Afterwards there are no phis and no groups, operands'
// values mean nothing, and the only pseudo instructions are Entry, Copy, Swap, Spill and Reload. A budget below
// minimum_budget() may be an ErrorKind::Limit; otherwise it does not fail.
Allocation allocate(Program& program, const AllocateOptions& options);

} // namespace tepui::mir

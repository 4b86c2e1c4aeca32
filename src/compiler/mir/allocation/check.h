// The symbolic checker of allocations.
#pragma once

#include "compiler/mir/passes.h"

namespace tepui::mir {

// An inserted instruction that repeats `original`.
struct Clone {
    InstrId instr;
    InstrId original;
};

// Throws an internal error unless `after` computes what `before` does. Instructions have the same ids in both, and
// `after` still has its phis, groups and copies, which now only name the values that inserted moves have placed.
void check_allocation(const Program& before, const Program& after, std::span<const Clone> clones,
                      const Allocation& result);

} // namespace tepui::mir

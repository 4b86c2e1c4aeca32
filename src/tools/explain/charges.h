// Charges the cost of each instruction to its source line, and to every call that led there.
#pragma once

#include "tools/explain/flow.h"
#include "tools/explain/variables.h"

namespace tepui::tools {

struct LineCharge {
    SourceLine line; // unknown for the code that has none
    uint64_t cycles = 0;
    uint32_t instructions = 0;
};

// One call, or all of a caller's calls of one function if there are many. Its figures include its callees'.
struct CallCharge {
    std::string function;
    std::vector<SourceLine> lines; // in the caller
    uint32_t depth = 0; // 1 for a call that the entry point makes
    uint64_t cycles = 0;
    uint32_t instructions = 0;
    double registers = 0; // that it has made, of those live at the peak
};

struct Charges {
    std::vector<LineCharge> lines; // the costliest first; they add up to the whole
    std::vector<CallCharge> calls; // each is followed by its callees, the costliest first
};

// `costs` has an entry for each instruction. They may be estimates, or what a simulator counted.
Charges charge_costs(const Explanation& facts, std::span<const InstructionCost> costs, const SourceFiles& sources);

} // namespace tepui::tools

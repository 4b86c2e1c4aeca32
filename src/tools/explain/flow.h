// The control flow of finished code, and an estimate of its cycles.
#pragma once

#include <span>

#include "compiler/explanation.h"

namespace tepui::tools {

struct CodeBlock {
    uint32_t first = 0;
    uint32_t end = 0;
    std::vector<uint32_t> successors;
};

struct UnitCycles {
    std::string unit;
    uint64_t busy = 0;
    uint64_t wait_alone = 0;
    uint64_t wait = 0; // what the other resident threads leave of that

    uint64_t cycles() const { return busy + wait; }
};

// For one pass through the instructions [first, end), with both sides of each branch.
struct CycleEstimate {
    uint32_t first = 0;
    uint32_t end = 0;
    SourceLine line; // of a loop
    uint32_t depth = 0; // of a loop: 1 for an outermost one
    uint64_t cycles = 0;
    std::vector<UnitCycles> units; // the one that binds first
};

struct CodeFlow {
    std::vector<CodeBlock> blocks;
    CycleEstimate whole;
    std::vector<CycleEstimate> loops; // the deepest first, then the longest
};

CodeFlow analyse_flow(const Explanation& explanation);

} // namespace tepui::tools

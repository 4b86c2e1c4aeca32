// The control flow of finished code, and an estimate of its cycles.
#pragma once

#include <span>

#include "compiler/explanation.h"
#include "tools/explain/survey.h"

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

// For one pass of one thread or wave through the instructions [first, end), with all turns of the loops among them and
// both sides of each branch. On a target with no model of time, each instruction counts one.
struct CycleEstimate {
    uint32_t first = 0;
    uint32_t end = 0;
    uint64_t cycles = 0; // as the target's simulator counts them
    uint64_t overlapped = 0; // with only the waits that the other resident threads leave
    std::vector<UnitCycles> units; // the one that binds first

    uint64_t issuing() const {
        uint64_t sum = 0;
        for (const UnitCycles& unit : units)
            sum += unit.busy;
        return sum;
    }
};

struct CodeLoop {
    CycleEstimate turn; // the mean one
    SourceLine line;
    uint32_t depth = 0; // 1 for an outermost one
    SourceLoop source{.trips = {1, TripBasis::Guessed, "the compiler added it"}};
    uint64_t runs = 0; // of its body, in a pass through the shader
    uint64_t all_turns = 0; // the cycles of those
};

// In a pass through the shader. They add up to its CycleEstimate::cycles.
struct InstructionCost {
    uint64_t issuing = 0;
    uint64_t awaited = 0; // what later instructions wait for its result

    uint64_t cycles() const { return issuing + awaited; }
};

struct CodeFlow {
    std::vector<CodeBlock> blocks;
    std::vector<CodeLoop> loops; // the costliest first
    CycleEstimate whole;
    std::vector<InstructionCost> costs;
};

CodeFlow analyse_flow(const Explanation& facts, std::span<const SourceLoop> source_loops);

} // namespace tepui::tools

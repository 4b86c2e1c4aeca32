// What the native back ends share in describing their machine code and their occupancy to `tepui explain`.
#pragma once

#include <deque>
#include <functional>

#include "compiler/explanation.h"

namespace tepui::codegen {

// The result of a long operation, such as a load, that is still on its way.
struct PendingResult {
    const char* unit = "";
    uint64_t ready = 0; // the cycle in which it arrives
};

// Builds Explanation::code. It keeps the clock of one thread or wave that runs alone and meets each instruction once,
// in the order of the listing. The chip only says which unit an instruction occupies, and what it waits for.
class Timeline {
public:
    // Starts the next instruction, once the one before has issued. The calls below are about this one. The reference
    // lets the caller describe a branch, and is valid until the next add().
    MachineInstruction& add(std::string text, SourceLine line);
    void occupy(const char* unit, uint32_t cycles);
    // Stalls until the result has arrived, and charges the stall to the unit that makes it.
    void wait_for(const PendingResult& result);
    // The same for the oldest results of a queue that returns them in order, until only `left` remain in it.
    void wait_for(std::deque<PendingResult>& queue, size_t left);
    // A result that arrives `latency` cycles after the instruction's stalls end.
    PendingResult result(const char* unit, uint32_t latency) const { return {unit, now_ + latency}; }

    std::vector<MachineInstruction> finish() { return std::move(code_); }

private:
    std::vector<MachineInstruction> code_;
    uint64_t now_ = 0;
    uint32_t issue_cycles_ = 0; // of the newest instruction
};

// Describes a resource that the hardware hands out in multiples of `granule`, of which the shader has `amount`, and
// finds the largest amount that would give a higher occupancy.
OccupancyCap describe_cap(std::string name, const char* unit, uint32_t amount, uint32_t granule,
                          const std::function<uint32_t(uint32_t)>& occupancy_with);

} // namespace tepui::codegen

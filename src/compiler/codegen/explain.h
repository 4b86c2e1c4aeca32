// What the native back ends share in describing their machine code and their occupancy to `tepui explain`.
#pragma once

#include <deque>
#include <functional>

#include "compiler/explanation.h"

namespace tepui::codegen {

// Builds Explanation::code, in the order of the listing. The chip only says which unit an instruction occupies, and
// which results it needs. How long it then waits depends on the loops, so that is left to `tepui explain`.
class Timeline {
public:
    // Starts the next instruction, once the one before has issued. The calls below are about this one. The reference
    // lets the caller describe a branch, and is valid until the next add().
    MachineInstruction& add(std::string text, SourceLine line);
    void occupy(const char* unit, uint32_t cycles) { code_.back().costs.push_back({unit, cycles}); }
    // It stalls until the result has arrived.
    void wait_for(const PendingResult& result);
    // The same for the oldest results of a queue that returns them in order, until only `left` remain in it.
    void wait_for(std::deque<PendingResult>& queue, size_t left);
    // A result that arrives `latency` cycles after the instruction's stalls end.
    PendingResult result(const char* unit, uint32_t latency) const {
        return {unit, uint32_t(code_.size() - 1), latency};
    }

    std::vector<MachineInstruction> finish() { return std::move(code_); }

private:
    std::vector<MachineInstruction> code_;
};

// Describes a resource that the hardware hands out in multiples of `granule`, of which the shader has `amount`, and
// finds the largest amount that would give a higher occupancy.
OccupancyCap describe_cap(std::string name, const char* unit, uint32_t amount, uint32_t granule,
                          const std::function<uint32_t(uint32_t)>& occupancy_with);

} // namespace tepui::codegen

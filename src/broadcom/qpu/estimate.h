// The cycles of encoded code, estimated without running it, so that any two compilers' code can be judged alike.
#pragma once

#include <span>

#include "broadcom/qpu/effects.h"

namespace tepui::qpu {

// From a request to its result, as Mesa's scheduler assumes.
inline constexpr uint32_t tmu_latency = 100;

// Whether `next` reads the result of a special function in `first`, and so waits for a cycle.
bool stalls_on_special_function(const Device& device, const Instruction& first, const Instruction& next);
// Whether a write to this register completes a TMU request.
bool starts_request(Reg dest);

struct CycleEstimate {
    uint64_t cycles = 0;
    uint32_t loops = 0;
};

// For one of the `threads` that share a QPU.
CycleEstimate estimate_cycles(const Device& device, std::span<const Instruction> program, unsigned threads);

} // namespace tepui::qpu

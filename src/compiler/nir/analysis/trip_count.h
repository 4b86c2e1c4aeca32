// What unrolling needs to know about a loop: how many iterations it makes, and whether it would free an array.
#pragma once

#include <functional>

#include "compiler/nir/optimization/optimize.h"

namespace tepui::nir {

struct TripCount {
    uint32_t full_turns = 0; // the complete iterations; the one after them certainly leaves the loop
    InstrId exit; // the `if` by which it does, or no_instr if the loop has no back edge
    bool exact = true; // that `if` is certainly not taken in any earlier iteration
};

// The value of something defined before the loop, if it is a constant.
using OuterConstant = std::function<std::optional<uint64_t>(Value)>;

// Looks at the exits `if c { ...; break }` that are directly in the loop. Nothing if none is certainly taken within
// `max_iterations`.
std::optional<TripCount> find_trip_count(const Code& code, InstrId loop, uint32_t max_iterations,
                                         const OuterConstant& outer);

// For each loop, whether unrolling it helps to make every index of some array constant. Arrays far larger than the
// register budget do not count, nor do those that can be tables of constants.
std::vector<uint8_t> find_loops_that_free_arrays(const Shader& shader, const Tuning& tuning);

} // namespace tepui::nir

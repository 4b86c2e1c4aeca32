// How many turns a loop makes, found by running the arithmetic behind its exit conditions on constants.
#pragma once

#include <functional>

#include "compiler/nir/optimization/optimize.h"

namespace tepui::nir {

struct TripCount {
    uint32_t full_turns = 0; // the next turn certainly leaves the loop
    uint32_t exit = 0; // the `if` by which it does, or 0 if the loop has no back edge
    bool exact = true; // that `if` is certainly not taken in any earlier turn
};

// The value of something defined before the loop, if it is a constant.
using OuterConstant = std::function<std::optional<uint64_t>(Value)>;

// Looks at the exits `if c { ...; break }` in the loop's own region. Nothing if none fires within `max_turns`.
std::optional<TripCount> find_trip_count(const Code& code, uint32_t loop, uint32_t max_turns,
                                         const OuterConstant& outer);

// For each loop, whether unrolling it helps to make every index of some array constant. Arrays far larger than the
// register budget do not count, nor do those that can be tables of constants.
std::vector<uint8_t> find_loops_that_free_arrays(const Shader& shader, const Tuning& tuning);

} // namespace tepui::nir

// What unrolling needs to know about a loop: how many iterations it makes, and what follows its counters.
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

// Tables with an entry for each instruction.
struct Counters {
    static constexpr uint32_t unknown = 1U << 31;

    // The loops whose unrolling makes a value constant, as a mask of their depths; at least `unknown` if none does. For
    // a loop it is the same for the condition of its exit.
    std::vector<uint32_t> depends;
    // For a loop, whether unrolling it helps to make every index of some array constant. Arrays far larger than the
    // register budget do not count, nor do those that can be tables of constants.
    std::vector<uint8_t> frees_array;
};
Counters find_counters(const Shader& shader, const Tuning& tuning);

} // namespace tepui::nir

// How often each loop of a shader turns: counted where that can be done, and else guessed.
#pragma once

#include <functional>
#include <map>

#include "compiler/nir/form/shader.h"

namespace tepui::tools {

// Writes the uniforms whose values are known into a stage's default block, and leaves the other bytes alone.
using UniformValues = std::function<void(const Interface& interface, std::span<uint8_t> block)>;

// What a uniform whose value is not known is taken to be, and the turns of a loop of which nothing is known.
inline constexpr uint32_t guessed_bound = 16;

enum class TripBasis : uint8_t {
    Counted,
    AtMost, // a guess below a known bound
    Guessed,
};

struct TripCount {
    uint32_t turns = guessed_bound;
    TripBasis basis = TripBasis::Guessed;
    std::string reason; // for a guess

    // "counted", or "guessed: ...".
    std::string describe() const;
};

// By the loop's first instruction. `values` may be empty.
std::map<uint32_t, TripCount> count_trips(const nir::Shader& shader, const UniformValues& values);

const char* basis_name(TripBasis basis);

} // namespace tepui::tools

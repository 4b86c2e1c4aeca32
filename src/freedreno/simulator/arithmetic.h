// The arithmetic of categories 1 to 4, as short chains of loops over lanes. Sources are widened to 32 bits and have
// their modifiers applied, the operation runs, and its result is saturated and narrowed. Most steps need only one loop.
#pragma once

#include "freedreno/simulator/lanes.h"

namespace tepui::adreno {

// A row, or a single block that stands for all of them.
struct LaneSource {
    const uint32_t* words;
    unsigned index_mask = ~0U;

    const uint32_t* block(unsigned first) const { return words + (first & index_mask); }
    bool is_uniform() const { return index_mask == 0; }
};

using LaneSources = std::array<LaneSource, 3>;
// The result may be one of the sources.
using Kernel = void (*)(const LaneSources& sources, uint32_t* result, LaneRange range);

// Applies a kernel that has one source.
inline void apply(Kernel kernel, LaneSource source, uint32_t* result, LaneRange range) {
    kernel({source, source, source}, result, range);
}

// What a half becomes in 32 bits.
enum class Widen : uint8_t { Zero, Sign, Float };

constexpr Widen widen_for(Type type) {
    return is_float(type) ? Widen::Float : is_signed(type) ? Widen::Sign : Widen::Zero;
}

// Takes the low or the high half of each word.
Kernel widening_kernel(Widen widen, bool high);
Kernel half_float_kernel(Rounding rounding);

// A kernel that is null has nothing to do.
struct AluPlan {
    struct Source {
        std::array<Kernel, 2> widen{}; // by the half of the word that holds it
        Kernel modify = nullptr;
    };

    std::array<Source, 3> sources;
    std::array<Kernel, 3> compute{}; // in turn, up to the first that is null; only the first has several sources
};

// For a varying, the plan starts from the interpolated value. It is empty for what the simulator does not model.
AluPlan plan_of(const Instruction& instruction);

} // namespace tepui::adreno

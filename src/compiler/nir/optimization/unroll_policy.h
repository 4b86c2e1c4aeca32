// Decides which loops are unrolled, by weighing what that saves in each turn against the code that it makes.
#pragma once

#include <string>

#include "compiler/nir/analysis/trip_count.h"
#include "compiler/nir/passes.h"

namespace tepui::nir {

// Costs are those of one turn, in instructions. Inner loops that will be unrolled count in full.
struct LoopFacts {
    InstrId start;
    uint32_t breaks = 0;
    uint32_t pressure = 0;
    uint64_t left = 0; // what each copy of the body keeps
    uint64_t saved = 0; // what unrolling folds or makes cheaper
    uint64_t saved_by_outer = 0; // the part of `left` that folds once the loops around it are unrolled too
    uint64_t dependent = 0; // one turn of each inner loop whose bound follows an outer counter
    uint32_t barriers = 0;
    bool has_slow_load = false;
    bool is_straight = true; // no branch or barrier keeps the next turn's loads from starting early
    bool frees_array = false;
    bool keeps_inner_loop = false; // one that no unrolling of the loops around it can resolve
    bool planned = false; // its trip count does not depend on an outer loop, and it is to be unrolled
};

class UnrollPolicy {
public:
    UnrollPolicy(const Shader& shader, const Tuning& tuning, UnrollGoal goal);

    bool has_work() const;
    const LoopFacts& facts(InstrId start) const;
    // The trip count, if the loop is to be unrolled. `copies` is how often the enclosing loops repeat this one, if
    // its bound follows their counters; else 1.
    std::optional<TripCount> decide(const Code& code, const LoopFacts& loop, uint64_t copies,
                                    const OuterConstant& outer) const;
    // For `explain`: in words, the test of decide() that a loop fails.
    std::string reason_to_keep(const Shader& shader, const LoopFacts& loop) const;

private:
    enum class Objection : uint8_t { None, Pressure, InnerLoop, Size };

    bool has_too_many_exits(const LoopFacts& loop) const;
    uint32_t most_turns(const LoopFacts& loop, Hint hint) const;
    Objection find_objection(const LoopFacts& loop, Hint hint, uint32_t turns, uint64_t copies) const;
    void survey(const Shader& shader, const Counters& counters);

    const Tuning& tuning_;
    UnrollGoal goal_;
    std::vector<LoopFacts> loops_;
};

// A quick test for whether UnrollGoal::Speed can find any work.
bool has_counted_loop(const Shader& shader, const Tuning& tuning);

} // namespace tepui::nir

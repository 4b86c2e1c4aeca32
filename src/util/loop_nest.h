// The loops of finished machine code, for estimating its cycles when they cannot be run.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace tepui {

class LoopNest {
public:
    // A loop is taken to run this many times, unless set_turns() knows better. Loops that are nested deeper than the
    // limit run once.
    static constexpr unsigned estimated_turns = 8, estimated_depth = 5;

    // `ends` has, for each instruction that a branch goes back to, the index after the last such branch; else 0.
    explicit LoopNest(std::vector<uint32_t> ends);

    uint32_t loops() const;
    // The index after the loop that starts at `first`, or 0 if none does.
    uint32_t end_of(uint32_t first) const { return ends_[first]; }
    void set_turns(uint32_t first, uint32_t turns) { turns_[first] = turns; }

    // Calls visit(index, weight) for the instructions in order, and twice for those of a loop. The first walk pays for
    // what was started before the loop; the second sees what one turn leaves to the next, and stands for all the later
    // turns. The cost is the code's length times two to the loops' depth.
    using Visit = std::function<void(uint32_t index, uint64_t weight)>;
    void walk(const Visit& visit) const { walk(0, uint32_t(ends_.size()), 1, 0, visit); }

private:
    void walk(uint32_t first, uint32_t end, uint64_t weight, unsigned depth, const Visit& visit) const;

    std::vector<uint32_t> ends_;
    std::vector<uint32_t> turns_;
};

} // namespace tepui

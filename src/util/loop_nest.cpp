#include "util/loop_nest.h"

#include <algorithm>
#include <utility>

namespace tepui {

// Ranges that overlap without nesting are one loop, whose turns start in several places.
LoopNest::LoopNest(std::vector<uint32_t> ends) : ends_(std::move(ends)), turns_(ends_.size(), estimated_turns) {
    std::vector<uint32_t> open;
    for (uint32_t i = 0; i < ends_.size(); ++i) {
        while (!open.empty() && ends_[open.back()] <= i)
            open.pop_back();
        if (ends_[i] != 0)
            open.push_back(i);
        for (; open.size() > 1 && ends_[open.back()] > ends_[open.end()[-2]]; open.pop_back())
            ends_[open.end()[-2]] = std::exchange(ends_[open.back()], 0);
    }
}

uint32_t LoopNest::loops() const {
    return uint32_t(std::count_if(ends_.begin(), ends_.end(), [](uint32_t end) { return end != 0; }));
}

// With a depth above 0, the range is a loop's body.
void LoopNest::walk(uint32_t first, uint32_t end, uint64_t weight, unsigned depth, const Visit& visit) const {
    for (uint32_t i = first; i < end;) {
        if (ends_[i] != 0 && (i != first || depth == 0) && depth < estimated_depth) {
            if (turns_[i] > 0)
                walk(i, ends_[i], weight, depth + 1, visit);
            if (turns_[i] > 1)
                walk(i, ends_[i], weight * (turns_[i] - 1), depth + 1, visit);
            i = ends_[i];
        } else {
            visit(i++, weight);
        }
    }
}

} // namespace tepui

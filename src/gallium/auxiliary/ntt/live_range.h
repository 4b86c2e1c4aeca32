// Operations on live ranges, and the search for channels that fit, which the coalescer and the allocator share.
#pragma once

#include <algorithm>
#include <optional>

#include "gallium/auxiliary/ntt/virtual_program.h"

namespace tepui::ntt {

// Whether two segments overlap that `may_share` does not excuse. A binary search for each segment of the shorter range.
inline bool interfere(const LiveRange& a, const LiveRange& b, auto may_share) {
    const LiveRange &few = a.size() < b.size() ? a : b, &many = a.size() < b.size() ? b : a;
    for (const Segment& segment : few) {
        auto other =
            std::partition_point(many.begin(), many.end(), [&](const Segment& s) { return s.end <= segment.start; });
        for (; other != many.end() && other->start < segment.end; ++other)
            if (!may_share(segment.value, other->value))
                return true;
    }
    return false;
}

// Overlapping segments become one.
inline void add_range(LiveRange& to, const LiveRange& added) {
    for (Segment segment : added) {
        const auto first =
            std::partition_point(to.begin(), to.end(), [&](const Segment& s) { return s.end <= segment.start; });
        auto end = first;
        for (; end != to.end() && end->start < segment.end; ++end)
            segment = {std::min(segment.start, end->start), std::max(segment.end, end->end), segment.value};
        to.insert(to.erase(first, end), segment);
    }
}

// A permutation that takes each channel c to one in the mask allowed[c]. It moves nothing if it need not.
inline std::optional<tgsi::Swizzle> match_channels(const std::array<uint8_t, 4>& allowed) {
    if (std::find(allowed.begin(), allowed.end(), 0) != allowed.end())
        return std::nullopt;
    tgsi::Swizzle to = tgsi::identity_swizzle;
    do {
        if ((allowed[0] >> to[0] & allowed[1] >> to[1] & allowed[2] >> to[2] & allowed[3] >> to[3] & 1) != 0)
            return to;
    } while (std::next_permutation(to.begin(), to.end()));
    return std::nullopt;
}

} // namespace tepui::ntt

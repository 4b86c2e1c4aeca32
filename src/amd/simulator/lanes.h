// A register's worth of lanes, and loops over them that the host's compiler turns into its own vector instructions.
//
// The loops take runs of 16 lanes, up to the last run that has an active one. They have no branches: a result is
// computed for idle lanes too, and then merged under the mask.
#pragma once

#include <array>
#include <cstdint>

#include "util/bits.h"

namespace tepui::rdna {

using LaneMask = uint64_t;
struct alignas(32) Lanes : std::array<uint32_t, 64> {};

constexpr unsigned lane_run = 16;
inline constexpr std::array<uint32_t, lane_run> run_bits = {0x1,   0x2,   0x4,   0x8,   0x10,   0x20,   0x40,   0x80,
                                                            0x100, 0x200, 0x400, 0x800, 0x1000, 0x2000, 0x4000, 0x8000};

constexpr LaneMask first_of_quads = 0x1111111111111111;
constexpr LaneMask whole_quads(LaneMask lanes) {
    lanes |= lanes >> 1;
    return ((lanes | lanes >> 2) & first_of_quads) * 15;
}

// How many lanes a loop must take to reach all of these.
constexpr unsigned lanes_to_reach(LaneMask lanes) {
    return align_up(std::bit_width(lanes), lane_run);
}

// Gives each of the first `count` lanes compute(lane), or compute(lane, its bit of `mask`). That may read the old lane.
template <typename Compute>
void fill_lanes(Lanes& out, unsigned count, LaneMask mask, Compute compute) {
    // GCC would copy an array in narrower pieces, and a wide load after those has to wait for the cache.
    using Piece [[gnu::vector_size(32), gnu::may_alias]] = uint32_t;
    for (size_t first = 0; first < count; first += lane_run, mask >>= lane_run) {
        alignas(32) std::array<uint32_t, lane_run> run;
        for (size_t i = 0; i < lane_run; ++i)
            run[i] = compute(first + i, (run_bits[i] & uint32_t(mask)) != 0);
        reinterpret_cast<Piece*>(&out[first])[0] = reinterpret_cast<const Piece*>(&run)[0];
        reinterpret_cast<Piece*>(&out[first])[1] = reinterpret_cast<const Piece*>(&run)[1];
    }
}
template <typename Compute>
void fill_lanes(Lanes& out, unsigned count, Compute compute) {
    fill_lanes(out, count, 0, [compute](size_t lane, bool) { return compute(lane); });
}

// Copies the lanes of the mask.
inline void merge_lanes(Lanes& out, const Lanes& from, LaneMask lanes) {
    fill_lanes(out, lanes_to_reach(lanes), lanes,
               [&](size_t lane, bool taken) { return select_bits(taken, from[lane], out[lane]); });
}

// Those of the first `count` lanes for which test(lane) holds.
template <typename Test>
LaneMask lanes_where(unsigned count, Test test) {
    LaneMask result = 0;
    for (size_t first = 0; first < count; first += lane_run) {
        uint32_t run = 0;
        for (size_t i = 0; i < lane_run; ++i)
            run |= run_bits[i] & -uint32_t(test(first + i));
        result |= LaneMask{run} << first;
    }
    return result;
}

} // namespace tepui::rdna

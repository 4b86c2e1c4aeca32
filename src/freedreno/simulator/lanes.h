// The lanes of a wave: masks of them, a register's words in all of them, and loops over those.
//
// Loops go over whole blocks of 16 lanes, with no test for each lane, so that the host's compiler vectorises them. They
// compute in lanes that are off as well, and only writing a result looks at the mask.
#pragma once

#include <array>
#include <bit>

#include "freedreno/isa/instruction.h"
#include "util/bits.h"

namespace tepui::adreno {

using LaneMask = __uint128_t;

inline constexpr LaneMask all_lanes = ~LaneMask{0};
inline constexpr unsigned block_lanes = 16;

// A word for each lane.
struct alignas(32) Row : std::array<uint32_t, double_wave_lanes> {};

constexpr LaneMask first_lanes(unsigned count) {
    return count >= double_wave_lanes ? all_lanes : (LaneMask{1} << count) - 1;
}

constexpr bool has_lane(LaneMask lanes, unsigned lane) {
    return (lanes >> lane & 1) != 0;
}

// Repeats a mask of four lanes over the whole wave.
constexpr LaneMask in_every_quad(unsigned lanes) {
    return all_lanes / 15 * lanes;
}

// All four lanes of each quad that has one in the mask.
constexpr LaneMask whole_quads(LaneMask lanes) {
    constexpr LaneMask first_of_each = in_every_quad(1);
    return ((lanes | lanes >> 1 | lanes >> 2 | lanes >> 3) & first_of_each) * 15;
}

// The mask may not be empty.
constexpr unsigned lowest_lane(LaneMask lanes) {
    return uint64_t(lanes) != 0 ? std::countr_zero(uint64_t(lanes)) : 64 + std::countr_zero(uint64_t(lanes >> 64));
}

void for_each_lane(LaneMask lanes, auto visit) {
    for (unsigned first = 0; lanes != 0; first += 64, lanes >>= 64)
        for_each_bit(uint64_t(lanes), [&](unsigned lane) { visit(first + lane); });
}

// The mask's bits for the block that starts at lane `first`.
constexpr uint32_t block_of(LaneMask lanes, unsigned first) {
    return uint16_t(uint64_t(first < 64 ? lanes : lanes >> 64) >> first % 64);
}

// Lanes in whole blocks.
struct LaneRange {
    unsigned first = 0;
    unsigned end = 0;
};

// The least range that holds the mask.
constexpr LaneRange range_of(LaneMask lanes) {
    if (lanes == 0)
        return {};
    const auto high = uint64_t(lanes >> 64);
    const auto end = unsigned(high != 0 ? 64 + std::bit_width(high) : std::bit_width(uint64_t(lanes)));
    return {lowest_lane(lanes) / block_lanes * block_lanes, align_up(end, block_lanes)};
}

// Gives word i of the block function(i), which may read the old block.
template <typename Function>
void set_block(uint32_t* block, Function function) {
    // GCC would copy an array in narrow pieces, and a wide load that follows those has to wait for the cache.
    using Half [[gnu::vector_size(2 * block_lanes), gnu::aligned(4), gnu::may_alias]] = uint32_t;
    std::array<uint32_t, block_lanes> computed;
    for (unsigned i = 0; i < block_lanes; ++i)
        computed[i] = function(i);
    for (unsigned half = 0; half < 2; ++half)
        reinterpret_cast<Half*>(block)[half] = reinterpret_cast<const Half*>(computed.data())[half];
}

void fill_lanes(uint32_t* row, uint32_t value, LaneRange range);

// Those of `lanes` in which the row holds `value`.
LaneMask lanes_holding(const uint32_t* row, uint32_t value, LaneMask lanes);

// Calls visit(value, lanes) for each value that the row holds in any of `lanes`.
void for_each_value(const uint32_t* row, LaneMask lanes, auto visit) {
    while (lanes != 0) {
        const uint32_t value = row[lowest_lane(lanes)];
        const LaneMask same = lanes_holding(row, value, lanes);
        lanes &= ~same;
        visit(value, same);
    }
}

// Copies the `bits` of each word, once it has been shifted left, in `lanes` alone.
void merge_lanes(uint32_t* to, const uint32_t* from, LaneMask lanes, uint32_t bits = ~0U, unsigned shift = 0);

} // namespace tepui::adreno

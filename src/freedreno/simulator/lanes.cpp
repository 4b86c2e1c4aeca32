#include "freedreno/simulator/lanes.h"

#include "runtime/host_vectors.h"

namespace tepui::adreno {
namespace {

// The host has no shift by a different count in each element before AVX2, so the bits come from a table.
constexpr std::array<uint32_t, block_lanes> block_lane_bits = {
    1, 2, 4, 8, 1 << 4, 1 << 5, 1 << 6, 1 << 7, 1 << 8, 1 << 9, 1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 14, 1 << 15};

} // namespace

void fill_lanes(uint32_t* row, uint32_t value, LaneRange range) {
    runtime::vectorized([=] {
        for (unsigned first = range.first; first < range.end; first += block_lanes)
            set_block(row + first, [=](unsigned) { return value; });
    });
}

LaneMask lanes_holding(const uint32_t* row, uint32_t value, LaneMask lanes) {
    return lanes & runtime::vectorized([=] {
               const LaneRange range = range_of(lanes);
               std::array<uint64_t, 2> found{};
               for (unsigned first = range.first; first < range.end; first += block_lanes) {
                   const uint32_t* block = row + first;
                   uint32_t bits = 0;
                   for (unsigned i = 0; i < block_lanes; ++i)
                       bits |= block_lane_bits[i] & -uint32_t(block[i] == value);
                   found[first / 64] |= uint64_t{bits} << first % 64;
               }
               return LaneMask{found[1]} << 64 | found[0];
           });
}

void merge_lanes(uint32_t* to, const uint32_t* from, LaneMask lanes, uint32_t bits, unsigned shift) {
    runtime::vectorized([=] {
        const LaneRange range = range_of(lanes);
        for (unsigned first = range.first; first < range.end; first += block_lanes) {
            const uint32_t on = block_of(lanes, first);
            uint32_t* block = to + first;
            const uint32_t* source = from + first;
            set_block(block, [=](unsigned i) {
                const uint32_t taken = select_bits((on & block_lane_bits[i]) != 0, bits, 0);
                return (block[i] & ~taken) | (source[i] << shift & taken);
            });
        }
    });
}

} // namespace tepui::adreno

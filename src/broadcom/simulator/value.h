// What a register holds in the simulator: a word in each of the 16 lanes, and which of them are undefined and why.
//
// Hardware computes with garbage as happily as with anything else, so a compiler bug of that kind could pass every
// test. Here an undefined lane spreads to whatever is computed from it, and is a fault once it reaches an address, a
// branch or an output.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "broadcom/qpu/instruction.h"

namespace tepui::qpu {

using Lanes = std::array<uint32_t, lane_count>;
using LaneMask = uint16_t;

inline constexpr LaneMask all_lanes = 0xffff;

// Where an undefined value came from. It travels with the value, so that a fault can name its cause.
struct Origin {
    enum Cause : uint8_t { NeverWritten, LostAtSwitch, UnwrittenMemory, MaskedLane, UnspecifiedResult };

    Cause cause = NeverWritten;
    // For the first two causes: the register, or none for the flags and multop's state.
    Reg reg;
};

struct alignas(16) Value {
    Lanes lanes{};
    LaneMask undefined = all_lanes;
    Origin origin;

    void fill(uint32_t word) {
        lanes.fill(word);
        undefined = 0;
    }
    // Makes the lanes of `mask` undefined.
    void spoil(LaneMask mask, Origin why) {
        if (mask != 0) {
            undefined |= mask;
            origin = why;
        }
    }
    // Takes over the lanes of `mask`.
    void merge(const Value& from, LaneMask mask);
    // Throws a fault that says that `use` got an undefined value, if it does in one of the lanes of `mask`.
    void require(LaneMask mask, const char* use) const {
        if (undefined & mask)
            fail_undefined(undefined & mask, origin, use);
    }
    // For operands that the hardware takes from one lane: the word, which must be the same in all lanes of `mask`.
    uint32_t scalar(LaneMask mask, const char* use) const;

    [[noreturn]] static void fail_undefined(LaneMask lanes, Origin origin, const char* use);
};

constexpr LaneMask first_lanes(unsigned count) {
    return LaneMask((1U << count) - 1);
}

// All four lanes of each quad that has a lane in `mask`.
constexpr LaneMask whole_quads(LaneMask mask) {
    return LaneMask(((mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111) * 15);
}

inline constexpr Lanes lane_bits = {1,      2,      4,       8,       1 << 4,  1 << 5,  1 << 6,  1 << 7,
                                    1 << 8, 1 << 9, 1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 14, 1 << 15};

// The lanes for which test(lane) holds. Written without branches, so that the host can vectorise it.
template <typename Test>
LaneMask lanes_where(Test test) {
    uint32_t mask = 0;
    for (unsigned lane = 0; lane < lane_count; ++lane)
        mask |= lane_bits[lane] & -uint32_t(test(lane));
    return LaneMask(mask);
}

} // namespace tepui::qpu

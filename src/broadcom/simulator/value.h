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
#include "util/bits.h"

namespace tepui::qpu {

using Lanes = std::array<uint32_t, lane_count>;
using LaneMask = uint16_t;

inline constexpr LaneMask all_lanes = 0xffff;

inline constexpr Lanes lane_bits = {1,      2,      4,       8,       1 << 4,  1 << 5,  1 << 6,  1 << 7,
                                    1 << 8, 1 << 9, 1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 14, 1 << 15};

// Copies in pieces as wide as the host's vectors. GCC would assign an array in narrower ones, and a wide load that
// follows those has to wait until they have reached the cache.
inline void copy_lanes(Lanes& to, const Lanes& from) {
    using Half [[gnu::vector_size(sizeof(Lanes) / 2), gnu::aligned(4), gnu::may_alias]] = uint32_t;
    for (unsigned half = 0; half < 2; ++half)
        reinterpret_cast<Half*>(&to)[half] = reinterpret_cast<const Half*>(&from)[half];
}

// Gives each lane function(lane), which may read the old lanes.
template <typename Function>
void set_lanes(Lanes& lanes, Function function) {
    Lanes computed;
    for (unsigned lane = 0; lane < lane_count; ++lane)
        computed[lane] = function(lane);
    copy_lanes(lanes, computed);
}

// The lanes for which test(lane) holds. Written without branches, so that the host can vectorise it.
template <typename Test>
LaneMask lanes_where(Test test) {
    uint32_t mask = 0;
    for (unsigned lane = 0; lane < lane_count; ++lane)
        mask |= lane_bits[lane] & -uint32_t(test(lane));
    return LaneMask(mask);
}

// Where an undefined value came from. It travels with the value, so that a fault can name its cause.
struct alignas(4) Origin {
    enum Cause : uint8_t {
        NeverWritten,
        LostAtSwitch,
        UnwrittenMemory,
        MaskedLane,
        OverwrittenInput,
        UnspecifiedResult
    };

    Cause cause = NeverWritten;
    // For the first two causes: the register, or none for the flags and multop's state.
    Reg reg;
};

struct alignas(32) Value {
    Lanes lanes{};
    LaneMask undefined = all_lanes;
    Origin origin;

    void fill(uint32_t word) {
        set_lanes(lanes, [word](unsigned) { return word; });
        undefined = 0;
    }
    // Like assignment, but faster.
    void take(const Value& from) {
        copy_lanes(lanes, from.lanes);
        undefined = from.undefined;
        origin = from.origin;
    }
    // Makes the lanes of `mask` undefined.
    void spoil(LaneMask mask, Origin why) {
        if (mask != 0) {
            undefined |= mask;
            origin = why;
        }
    }
    // Takes over the lanes of `mask`.
    void merge(const Value& from, LaneMask mask) {
        set_lanes(lanes, [&](unsigned lane) {
            return select_bits((lane_bits[lane] & mask) != 0, from.lanes[lane], lanes[lane]);
        });
        const LaneMask spoiled = from.undefined & mask;
        undefined &= ~mask;
        spoil(spoiled, from.origin);
    }
    // Throws a fault that says that `use` got an undefined value, if it does in one of the lanes of `mask`.
    void require(LaneMask mask, const char* use) const {
        if (undefined & mask)
            fail_undefined(undefined & mask, origin, use);
    }
    // For operands that the hardware takes from one lane: the word, which must be the same in all lanes of `mask`.
    uint32_t scalar(LaneMask mask, const char* use) const {
        require(mask | 1, use);
        if (mask & lanes_where([this](unsigned lane) { return lanes[lane] != lanes[0]; }))
            fail_varying(use);
        return lanes[0];
    }

    [[noreturn]] static void fail_undefined(LaneMask lanes, Origin origin, const char* use);
    [[noreturn]] static void fail_varying(const char* use);
};

constexpr LaneMask first_lanes(unsigned count) {
    return LaneMask((1U << count) - 1);
}

// All four lanes of each quad that has a lane in `mask`.
constexpr LaneMask whole_quads(LaneMask mask) {
    return LaneMask(((mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111) * 15);
}

// One flag in all 16 lanes. Like a Value, it knows in which lanes it is undefined, and why.
struct Flag {
    LaneMask set = 0;
    LaneMask undefined = all_lanes;
    Origin origin;

    Flag operator!() const { return {LaneMask(~set), undefined, origin}; }
    // A lane that is known to be clear in either is clear, whatever the other holds.
    Flag operator&(const Flag& other) const {
        const LaneMask possible = (set | undefined) & (other.set | other.undefined);
        return {LaneMask(set & other.set), LaneMask((undefined | other.undefined) & possible),
                undefined & possible ? origin : other.origin};
    }
};

} // namespace tepui::qpu

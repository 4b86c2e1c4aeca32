// The form in which the simulator runs a program: a list of steps, each a function with its operands.
//
// An instruction becomes as many steps as it has parts, in an order that gives the effect of doing them all at once.
// A nop becomes none. Whatever can be known beforehand has gone into the choice of the function, so that a typical step
// is a few vector instructions of the host.
#pragma once

#include <array>
#include <cstdint>

#include "broadcom/simulator/value.h"
#include "runtime/host_vectors.h"

namespace tepui::qpu {

// Indices into the one array in which a thread keeps every value.
namespace slot {
enum : uint8_t {
    FirstAccumulator = rf_count,
    FirstImmediate = FirstAccumulator + accumulator_count, // the first is zero
    Discard = FirstImmediate + small_immediate_count,
    Rtop,
    // Results on their way to a register: ldvary's constant term, and that of a special-function register.
    LateVarying,
    LateSfu,
    // These hold a value only within one instruction.
    SignalResult,
    FirstResult, // one for each ALU
    FirstUnpacked = FirstResult + 2, // one for each source
    Count = FirstUnpacked + 4,
};
} // namespace slot

constexpr uint8_t slot_of(Reg reg) {
    return reg.file == File::Rf    ? reg.index
           : reg.file == File::Acc ? slot::FirstAccumulator + reg.index
           : reg.file == File::Imm ? slot::FirstImmediate + reg.index
                                   : slot::Discard;
}

// Indices into a thread's flags. An instruction that both writes the flags and has a condition saves the old ones.
namespace flag {
enum : uint8_t { A, B, SavedA, SavedB, Always, Count };
} // namespace flag

struct Registers;
struct Step;

// Does a step and returns the next, or null if the thread gives up the QPU.
using Handler = const Step* (*)(Registers& registers, const Step* step);

struct Step {
    Handler run = nullptr;
    uint32_t instruction = 0; // its index in the program
    // Slots. An operation with one source has it twice.
    uint8_t dest = slot::Discard, a = slot::FirstImmediate, b = slot::FirstImmediate;
    // An Op, a Magic, a FlagWrite or whatever else the handler asks for.
    uint8_t detail = 0;
    // The lanes that the condition selects are this flag, with these lanes inverted.
    uint8_t flag = flag::Always;
    LaneMask inverted = 0;
    uint32_t target = 0; // of a jump, as an index of a step
};

// The part of a thread that arithmetic needs.
struct Registers {
    std::array<Value, slot::Count> slots;
    std::array<Flag, flag::Count> flags;
    bool rtop_is_set = false;
    // All lanes if Counters::trap_undefined is set, or else none.
    LaneMask trapped = all_lanes;

    Registers() {
        for (unsigned code = 0; code < small_immediate_count; ++code)
            slots[slot::FirstImmediate + code].fill(small_immediate_value(code));
        slots[slot::Rtop].fill(0);
        flags[flag::Always] = {all_lanes, 0};
    }

    Flag condition(const Step& step) const {
        Flag lanes = flags[step.flag];
        lanes.set ^= step.inverted;
        return lanes;
    }
    // Makes the lanes defined, unless undefined values are trapped. It is for values that a valid shader may leave
    // undefined and still use, such as the derivative of a variable that a neighbour never set.
    void forgive_undefined(Value& value, LaneMask lanes = all_lanes) const { value.undefined &= trapped | ~lanes; }
};

// Each handler is compiled twice, and a program takes the version that suits the host.
template <Handler handler>
TEPUI_WIDE_VECTORS const Step* wide_version(Registers& registers, const Step* step) {
    return handler(registers, step);
}

struct HandlerVersions {
    Handler narrow = nullptr, wide = nullptr;

    explicit operator bool() const { return narrow != nullptr; }
    Handler for_host() const { return runtime::has_wide_vectors() ? wide : narrow; }
};

template <Handler handler>
inline constexpr HandlerVersions versions_of{handler, wide_version<handler>};

} // namespace tepui::qpu

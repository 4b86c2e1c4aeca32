// The operations whose result depends only on their sources, with the modifiers and flag tests around them.
#pragma once

#include "broadcom/simulator/value.h"

namespace tepui::qpu {

// Computes one operation in all lanes. `out` is never one of the sources.
using Kernel = void (*)(Lanes& out, const Lanes& a, const Lanes& b);

// Null for an operation that involves the thread's state, or whose meaning is not known.
Kernel find_kernel(Op op);

void apply_unpack(Unpack unpack, const Value& in, Value& out);
// Converts `result` to 16-bit floats, and puts beside them the half of `old` that the pack keeps.
void apply_pack(Pack pack, const Value& old, Value& result);

// The lanes in which `op`'s result is undefined, given that a source has some.
LaneMask undefined_lanes(Op op, const Value& a, const Value& b);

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

// What a flag write sees after `op` has made `result` from `a` and `b`. It is undefined where the hardware's answer is
// not known.
Flag test_flag(Op op, FlagTest test, const Value& a, const Value& b, const Value& result);

} // namespace tepui::qpu

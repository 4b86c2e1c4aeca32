// The steps that need only a thread's registers and flags. Each may have its destination among its sources.
#pragma once

#include "broadcom/simulator/step.h"

namespace tepui::qpu {

// dest = op(a, b). Empty for an operation that involves more of the thread, or whose meaning is not known.
HandlerVersions arithmetic_handler(Op op);
// dest = unpack(a).
HandlerVersions unpack_handler(Unpack unpack);
// dest = a as a 16-bit float, beside the half of b that the pack keeps.
HandlerVersions pack_handler(Pack pack);
// dest = a, in the lanes that the step's condition selects.
HandlerVersions conditional_move_handler();

// Writes the flags as the FlagWrite in `detail` says, after `op` has made `dest` from `a` and `b`. They are undefined
// where the hardware's answer is not known.
HandlerVersions flag_write_handler(Op op, FlagTest test);
HandlerVersions save_flags_handler();

// Each lane takes the value of lane from(lane).
template <typename From>
Value permuted(const Value& value, From from) {
    Value result{.undefined = 0, .origin = value.origin};
    set_lanes(result.lanes, [&](unsigned lane) { return value.lanes[from(lane)]; });
    if (value.undefined)
        result.undefined = lanes_where([&](unsigned lane) { return value.undefined >> from(lane) & 1; });
    return result;
}

} // namespace tepui::qpu

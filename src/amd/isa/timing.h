// The cycle model that the scheduler plans by and the simulator estimates by. See docs/amd-internals.md.
#pragma once

#include "amd/isa/instr.h"

namespace tepui::rdna {

// A SIMD takes 32 lanes a cycle, and 8 for transcendentals and full multiplications.
constexpr unsigned issue_cycles(Unit unit, unsigned wave_size) {
    return unit == Unit::Valu ? wave_size / 32 : unit == Unit::SlowValu ? wave_size / 8 : 1;
}

// From issue to result. Those of memory are typical of a hit in the nearest cache that holds such data.
constexpr unsigned result_latency(Unit unit) {
    switch (unit) {
    case Unit::Salu: return 2;
    case Unit::Valu: return 5;
    case Unit::SlowValu: return 10;
    case Unit::Smem: return 30;
    case Unit::Lds: return 20;
    case Unit::Vmem: return 320;
    case Unit::Export: return 16;
    default: return 1;
    }
}

} // namespace tepui::rdna

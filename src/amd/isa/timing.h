// The cycle model that the scheduler plans by and the simulator estimates by. See docs/amd-internals.md.
#pragma once

#include "amd/isa/instr.h"

namespace tepui::rdna {

// A SIMD takes 32 lanes a cycle, 8 for transcendentals and full multiplications, and 2 for doubles.
constexpr unsigned issue_cycles(Unit unit, unsigned wave_size) {
    switch (unit) {
    case Unit::Valu: return wave_size / 32;
    case Unit::SlowValu: return wave_size / 8;
    case Unit::DoubleValu: return wave_size / 2;
    default: return 1;
    }
}

// From issue to result. Those of memory are typical of a hit in the nearest cache that holds such data.
constexpr unsigned result_latency(Unit unit) {
    switch (unit) {
    case Unit::Salu: return 2;
    case Unit::Valu: return 5;
    case Unit::SlowValu: return 10;
    case Unit::DoubleValu: return 22;
    case Unit::Smem: return 30;
    case Unit::Lds: return 20;
    case Unit::Vmem: return 320;
    case Unit::Export: return 16;
    default: return 1;
    }
}

} // namespace tepui::rdna

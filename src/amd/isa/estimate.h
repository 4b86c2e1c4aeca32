// How long a wave takes, judged from its encoded code alone, so that any compiler's code is judged alike.
#pragma once

#include "amd/isa/codec.h"

namespace tepui::rdna {

struct CycleEstimate {
    uint64_t latency = 0; // from start to end, if the wave has its SIMD to itself: issue cycles and stalls
    uint64_t busy = 0; // the cycles of the unit that it keeps busiest, which other waves cannot hide
    uint32_t loops = 0;
};

CycleEstimate estimate_cycles(const Program& program, unsigned wave_size);

} // namespace tepui::rdna

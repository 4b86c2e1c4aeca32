// How long a wave takes, judged from its encoded code alone, so that any compiler's code is judged alike.
#pragma once

#include "freedreno/isa/instruction.h"

namespace tepui::adreno {

struct CycleEstimate {
    uint64_t cycles = 0; // issue slots and stalls outside the preamble, if the wave has the core to itself
    uint64_t preamble_cycles = 0; // once for each draw
    uint32_t loops = 0;
};

// `wide` is as for result_latency(). `prefetched` has the masks of the lookups that the hardware makes before the
// start.
CycleEstimate estimate_cycles(std::span<const Instruction> program, bool wide,
                              std::span<const uint8_t> prefetched = {});

} // namespace tepui::adreno

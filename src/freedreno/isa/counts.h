// Static counts of finished code, by the rules of Mesa's statistics, so that both compilers' code is measured alike.
#pragma once

#include <array>

#include "freedreno/isa/instruction.h"

namespace tepui::adreno {

// All in issue slots outside the preamble, unless named otherwise.
struct Counts {
    uint32_t instructions = 0;
    uint32_t nops = 0;
    uint32_t moves = 0;
    uint32_t conversions = 0;
    std::array<uint32_t, 8> by_category{};
    uint32_t last_varying = 0; // the slots before (ei)
    uint32_t last_helper = 0; // the slots before (eq)
    uint32_t private_stores = 0; // words
    uint32_t private_loads = 0;
    uint32_t ss_flags = 0;
    uint32_t sy_flags = 0;
    uint32_t ss_stalls = 0;
    uint32_t sy_stalls = 0;
    uint32_t preamble = 0;
};

// An estimate of the slots that a result behind (ss) or (sy) takes to arrive from the cache. `wide` is for fragment and
// compute shaders, whose waves may be double. A slot is then taken to last two cycles, so fewer slots cover the wait.
unsigned result_latency(const Instruction& instruction, bool wide);

Counts count_program(std::span<const Instruction> program, bool wide);

} // namespace tepui::adreno

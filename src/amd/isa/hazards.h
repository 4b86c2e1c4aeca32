// RDNA3's hazards: sequences of instructions whose dependences the hardware does not see by itself.
#pragma once

#include "amd/isa/codec.h"

namespace tepui::rdna {

struct AluHazard {
    uint32_t index; // of the instruction that comes too early
    const char* message;
};

std::vector<AluHazard> find_alu_hazards(const Program& program, unsigned wave_size);

} // namespace tepui::rdna

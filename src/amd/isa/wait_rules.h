// Finds the registers that a program touches before an s_waitcnt covers the operation which owns them.
#pragma once

#include "amd/isa/codec.h"

namespace tepui::rdna {

struct EarlyUse {
    uint32_t index; // of the instruction
    Reg reg;
    bool by_gds; // its owner is a GDS access
};

// In the order of the code, with at most one for an instruction.
std::vector<EarlyUse> find_early_uses(const Program& program, unsigned wave_size);

} // namespace tepui::rdna

// Runs a compute shader: one workgroup after another, and its waves in turn from barrier to barrier.
#pragma once

#include "freedreno/simulator/wave.h"

namespace tepui::adreno {

struct Dispatch {
    std::array<uint32_t, 3> workgroups{1, 1, 1};
    std::array<uint32_t, 3> local_size{1, 1, 1};
    uint32_t shared_bytes = 0;
    // The first of three registers each, or no_register. Workgroups count from 0, in shared registers.
    uint32_t local_id_register = no_register;
    uint32_t workgroup_id_register = no_register;
};

void run_dispatch(ShaderState& shader, const Dispatch& dispatch, runtime::Memory& memory, runtime::Counters& counters);

} // namespace tepui::adreno

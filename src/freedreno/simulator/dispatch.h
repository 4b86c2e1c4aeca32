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
    // Lanes take the invocations in tiles of up to 4 by 4, which are made of quads. Otherwise they take them row by
    // row.
    bool tiles_invocations = false;
};

// What one host thread needs to run workgroups of a dispatch. Several may share the shader and the memory.
class WorkgroupRunner {
public:
    // Throws if a workgroup does not fit the core.
    WorkgroupRunner(ShaderState& shader, const Dispatch& dispatch, runtime::Memory& memory,
                    runtime::Counters& counters);

    // Workgroups are numbered along x, then y, then z.
    void run(uint64_t workgroup);

private:
    void start_wave(Wave& wave, uint32_t first_invocation, const std::array<uint32_t, 3>& workgroup);
    void run_together();

    ShaderState& shader_;
    Dispatch dispatch_;
    runtime::Counters& counters_;
    uint32_t invocations_;
    runtime::Region shared_;
    std::array<std::vector<uint32_t>, 3> local_ids_; // by axis, then invocation
    std::vector<Wave> waves_; // only one where there is no barrier
};

// All workgroups, on the calling thread.
void run_dispatch(ShaderState& shader, const Dispatch& dispatch, runtime::Memory& memory, runtime::Counters& counters);

} // namespace tepui::adreno

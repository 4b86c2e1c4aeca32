// The compute dispatcher: cuts workgroups into batches of 16 invocations and runs each batch as a thread.
#pragma once

#include <array>
#include <cstdint>

#include "broadcom/simulator/thread.h"

namespace tepui::qpu {

// The simulated chip has this many QPUs, and keeps this many workgroups in flight.
inline constexpr unsigned simulated_qpus = 8;
inline constexpr unsigned workgroup_slots = 4;

struct Dispatch {
    std::array<uint32_t, 3> workgroups{1, 1, 1};
    std::array<uint32_t, 3> first_workgroup{};
    uint32_t workgroup_size = 1;
    uint32_t uniforms_address = 0;
    // If not null, the shared memory of all slots. A slot's part becomes undefined when a workgroup takes it.
    runtime::Region* shared = nullptr;
    uint32_t shared_bytes_per_workgroup = 0;
};

// Threads take turns at their switches, so code that lacks a barrier or mixes up its scratch memory goes wrong.
void dispatch(const Program& program, const Machine& machine, const Dispatch& dispatch);

// The tidx of the nth thread that is live at once.
constexpr uint32_t thread_index_of(uint32_t nth, unsigned threads) {
    return nth / threads % simulated_qpus * max_threads + nth % threads;
}

} // namespace tepui::qpu

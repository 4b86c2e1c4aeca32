// The compute dispatcher. It packs workgroups into supergroups, cuts each supergroup into batches of 16 invocations,
// and runs each batch as a thread. So a thread can hold several workgroups, and a barrier joins a whole supergroup.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "broadcom/simulator/thread.h"

namespace tepui::qpu {

// Unless told otherwise, the simulated chip has this many QPUs, and keeps this many workgroups in flight.
inline constexpr unsigned simulated_qpus = 8;
inline constexpr unsigned workgroup_slots = 4;
inline constexpr unsigned max_workgroups_per_supergroup = 16;

struct Dispatch {
    std::array<uint32_t, 3> workgroups{1, 1, 1};
    std::array<uint32_t, 3> first_workgroup{};
    uint32_t workgroup_size = 1;
    uint32_t workgroups_per_supergroup = 1;
    uint32_t uniforms_address = 0;
    // If not null, the shared memory of all slots. A slot's part becomes undefined when a workgroup takes it.
    runtime::Region* shared = nullptr;
    uint32_t shared_bytes_per_workgroup = 0;

    uint64_t workgroup_count() const { return uint64_t{workgroups[0]} * workgroups[1] * workgroups[2]; }
    uint32_t batches_of(uint32_t workgroup_count) const {
        return divide_up(workgroup_count * workgroup_size, lane_count);
    }
    // Each workgroup in flight has a *slot*, which selects its part of the shared memory. The payload has this many
    // bits for the local invocation index, and what is left of 16 for the slot.
    unsigned index_bits() const { return std::bit_width(std::max(workgroup_size, 64U) - 1); }
};

// Part of a dispatch, with the part of the chip that runs it. Shares that have no slot or thread index in common can
// run on different threads of the host.
struct DispatchShare {
    uint64_t first_supergroup = 0, supergroup_stride = 1;
    uint32_t first_slot = 0, supergroups_in_flight = 1;
    uint32_t first_thread_index = 0, threads_in_flight = 1;
};

// Threads take turns at their switches, so code that lacks a barrier or mixes up its scratch memory goes wrong.
void dispatch(const Program& program, const Machine& machine, const Dispatch& dispatch, const DispatchShare& share);
// The whole dispatch on the whole chip.
void dispatch(const Program& program, const Machine& machine, const Dispatch& dispatch);

// The tidx of the nth thread that is live at once.
constexpr uint32_t thread_index_of(uint32_t nth, unsigned threads) {
    return nth / threads % simulated_qpus * max_threads + nth % threads;
}

} // namespace tepui::qpu

// Workgroups are started until the chip is full, and their threads then take turns at their switches until all have
// ended. Each workgroup in flight has a *slot*, which selects its part of the shared memory.
#include "broadcom/simulator/dispatch.h"

#include <algorithm>
#include <bit>
#include <deque>

#include "util/bits.h"
#include "util/error.h"

namespace tepui::qpu {
namespace {

constexpr uint32_t max_workgroups_per_axis = 65536;
// The local index and the slot share the top half of a payload register.
constexpr uint32_t max_workgroup_size = 65536 / workgroup_slots;
// After so many instructions the threads stop taking turns, and the first that can run does. Otherwise all the threads
// of an endless shader would creep towards the step limit together.
constexpr uint64_t long_run = 100'000;

class Dispatcher {
public:
    Dispatcher(const Program& program, const Machine& machine, const Dispatch& dispatch)
        : program_(program), machine_(machine), dispatch_(dispatch),
          batches_(divide_up(dispatch.workgroup_size, lane_count)),
          capacity_(simulated_qpus * program.threading().threads),
          slots_(std::clamp(capacity_ / batches_, 1U, workgroup_slots)) {}

    void run() {
        const std::array<uint32_t, 3>& count = dispatch_.workgroups;
        for (uint32_t z = 0; z < count[2]; ++z)
            for (uint32_t y = 0; y < count[1]; ++y)
                for (uint32_t x = 0; x < count[0]; ++x)
                    start_workgroup({x, y, z});
        run_started();
    }

private:
    // A hardware thread, which is used again for one batch after another.
    struct Resident {
        Resident(const Program& program, const Machine& machine) : thread(program, machine) {}

        Thread thread;
        ThreadStatus status = ThreadStatus::Ended;
        uint32_t slot = 0;
    };

    void start_workgroup(std::array<uint32_t, 3> id) {
        if (next_slot_ == slots_) {
            run_started();
            next_slot_ = 0;
        }
        const uint32_t slot = next_slot_++, bytes = dispatch_.shared_bytes_per_workgroup;
        if (runtime::Region* shared = dispatch_.shared)
            shared->set_defined(shared->address() + uint64_t{slot} * bytes, bytes, !machine_.counters.trap_undefined);
        workgroup_in_slot_[slot] = id;
        for (unsigned axis = 0; axis < 3; ++axis)
            id[axis] += dispatch_.first_workgroup[axis];
        for (uint32_t batch = 0; batch < batches_; ++batch) {
            if (started_ == capacity_)
                run_started();
            start_batch(id, slot, batch * lane_count);
        }
    }

    void start_batch(const std::array<uint32_t, 3>& id, uint32_t slot, uint32_t first_invocation) {
        if (started_ == residents_.size())
            residents_.emplace_back(program_, machine_);
        Resident& resident = residents_[started_];
        resident.status = ThreadStatus::Switched;
        resident.slot = slot;
        resident.thread.start({.uniforms_address = dispatch_.uniforms_address,
                               .live = first_lanes(std::min(lane_count, dispatch_.workgroup_size - first_invocation)),
                               .thread_index = thread_index_of(started_++, program_.threading().threads)});
        // The payload: x and y of the workgroup in one register; z, the slot and the local index in another.
        const unsigned index_bits = std::bit_width(std::max(dispatch_.workgroup_size, 64U) - 1);
        Lanes xy, z_and_index;
        xy.fill(id[0] | id[1] << 16);
        for (unsigned lane = 0; lane < lane_count; ++lane)
            z_and_index[lane] = id[2] | slot << 16 | (first_invocation + lane) << (32 - index_bits);
        resident.thread.set_payload(program_.device().payload.workgroup_xy, xy);
        resident.thread.set_payload(program_.device().payload.workgroup_z_and_index, z_and_index);
    }

    // Runs the threads round-robin, one segment at a time. A round in which none can run is a deadlock.
    void run_started() {
        for (uint32_t running = started_; running > 0;) {
            bool progress = false;
            for (uint32_t i = 0; i < started_; ++i) {
                Resident& resident = residents_[i];
                if (resident.status != ThreadStatus::Switched)
                    continue;
                progress = true;
                machine_.counters.workgroup = workgroup_in_slot_[resident.slot];
                resident.status = resident.thread.run_to_switch();
                running -= resident.status == ThreadStatus::Ended;
                if (resident.status == ThreadStatus::AtBarrier) {
                    machine_.counters.check_steps(resident.thread.issued() * batches_);
                    arrive(resident.slot);
                }
                if (resident.thread.issued() > long_run)
                    break;
            }
            if (!progress && batches_ > capacity_)
                fail(ErrorKind::Fault,
                     "a barrier waits for ever: the workgroup needs {} threads, and the chip holds {}", batches_,
                     capacity_);
            if (!progress)
                fail(ErrorKind::Fault, "a barrier waits for ever: a thread of its workgroup has ended");
        }
        started_ = 0;
    }

    // The last thread of a workgroup to reach the barrier releases them all.
    void arrive(uint32_t slot) {
        if (++waiting_[slot] < batches_)
            return;
        waiting_[slot] = 0;
        for (uint32_t i = 0; i < started_; ++i)
            if (residents_[i].slot == slot)
                residents_[i].status = ThreadStatus::Switched;
    }

    const Program& program_;
    const Machine& machine_;
    const Dispatch& dispatch_;
    uint32_t batches_, capacity_, slots_;
    std::deque<Resident> residents_;
    uint32_t started_ = 0, next_slot_ = 0;
    std::array<uint32_t, workgroup_slots> waiting_{};
    std::array<std::array<uint32_t, 3>, workgroup_slots> workgroup_in_slot_{};
};

} // namespace

void dispatch(const Program& program, const Machine& machine, const Dispatch& dispatch) {
    if (dispatch.workgroup_size == 0 || dispatch.workgroup_size > max_workgroup_size)
        fail(ErrorKind::Limit, "a workgroup has 1 to {} invocations, not {}", max_workgroup_size,
             dispatch.workgroup_size);
    for (unsigned axis = 0; axis < 3; ++axis)
        if (uint64_t{dispatch.first_workgroup[axis]} + dispatch.workgroups[axis] > max_workgroups_per_axis)
            fail(ErrorKind::Limit, "V3D numbers at most {} workgroups along an axis", max_workgroups_per_axis);
    if (dispatch.shared && dispatch.shared->size() < uint64_t{dispatch.shared_bytes_per_workgroup} * workgroup_slots)
        fail(ErrorKind::InvalidInput, "the shared memory is too small for {} workgroups", workgroup_slots);
    Dispatcher(program, machine, dispatch).run();
}

} // namespace tepui::qpu

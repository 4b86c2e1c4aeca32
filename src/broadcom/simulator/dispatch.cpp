// Supergroups are started until the share of the chip is full, and their threads then take turns at their switches
// until all have ended.
#include "broadcom/simulator/dispatch.h"

#include <deque>
#include <vector>

namespace tepui::qpu {
namespace {

constexpr uint32_t max_workgroups_per_axis = 65536;
// The local index and the slot share the top half of a payload register.
constexpr uint32_t max_workgroup_size = 65536 / workgroup_slots;
// After so many instructions, the first thread that can run gets many turns for each that the others get. Otherwise all
// the threads of an endless shader would creep towards the step limit together.
constexpr uint64_t long_run = 100'000, turns_of_first_thread = 64;

class Dispatcher {
public:
    Dispatcher(const Program& program, const Machine& machine, const Dispatch& dispatch, const DispatchShare& share)
        : program_(program), machine_(machine), dispatch_(dispatch), share_(share) {}

    void run() {
        const uint64_t total = dispatch_.workgroup_count(), size = dispatch_.workgroups_per_supergroup;
        for (uint64_t first = share_.first_supergroup * size; first < total; first += share_.supergroup_stride * size)
            start_supergroup(first, uint32_t(std::min(size, total - first)));
        run_started();
    }

private:
    struct Supergroup {
        uint32_t batches = 0;
        uint32_t waiting = 0; // at the barrier
    };
    // A hardware thread, which is used again for one batch after another.
    struct Resident {
        Resident(const Program& program, const Machine& machine) : thread(program, machine) {}

        Thread thread;
        ThreadStatus status = ThreadStatus::Ended;
        size_t supergroup = 0;
        std::array<uint32_t, 3> workgroup{}; // of its first lane
    };
    using Workgroups = std::array<std::array<uint32_t, 3>, max_workgroups_per_supergroup>;

    void start_supergroup(uint64_t first_workgroup, uint32_t count) {
        if (supergroups_.size() == share_.supergroups_in_flight) {
            run_started();
            supergroups_.clear();
        }
        const auto first_slot = uint32_t(share_.first_slot + supergroups_.size() * dispatch_.workgroups_per_supergroup);
        const uint32_t batches = dispatch_.batches_of(count);
        supergroups_.push_back({batches});
        const uint64_t bytes = dispatch_.shared_bytes_per_workgroup;
        if (runtime::Region* shared = dispatch_.shared)
            shared->set_defined(shared->address() + first_slot * bytes, count * bytes,
                                !machine_.counters.trap_undefined);

        Workgroups ids;
        const std::array<uint32_t, 3>& grid = dispatch_.workgroups;
        for (uint32_t i = 0; i < count; ++i) {
            const uint64_t row = (first_workgroup + i) / grid[0];
            ids[i] = {uint32_t((first_workgroup + i) % grid[0]), uint32_t(row % grid[1]), uint32_t(row / grid[1])};
        }
        for (uint32_t batch = 0; batch < batches; ++batch) {
            if (started_ == share_.threads_in_flight)
                run_started();
            start_batch({ids.data(), count}, first_slot, batch * lane_count);
        }
    }

    // `first_invocation` counts from the start of the supergroup.
    void start_batch(std::span<const std::array<uint32_t, 3>> ids, uint32_t first_slot, uint32_t first_invocation) {
        if (started_ == residents_.size())
            residents_.emplace_back(program_, machine_);
        const uint32_t size = dispatch_.workgroup_size;
        uint32_t workgroup = first_invocation / size, index = first_invocation % size;
        Resident& resident = residents_[started_];
        resident.status = ThreadStatus::Switched;
        resident.supergroup = supergroups_.size() - 1;
        resident.workgroup = ids[workgroup];
        resident.thread.start(
            {.uniforms_address = dispatch_.uniforms_address,
             .live = first_lanes(std::min(lane_count, uint32_t(ids.size()) * size - first_invocation)),
             .thread_index = share_.first_thread_index + started_++});

        // The payload: x and y of the workgroup in one register; z, the slot and the local index in another. Lanes past
        // the end go on counting in the last workgroup.
        const std::array<uint32_t, 3>& base = dispatch_.first_workgroup;
        const unsigned index_shift = 32 - dispatch_.index_bits();
        Lanes xy, z_and_index;
        for (unsigned lane = 0; lane < lane_count; ++lane, ++index) {
            if (index == size && workgroup + 1 < ids.size()) {
                ++workgroup;
                index = 0;
            }
            const std::array<uint32_t, 3>& id = ids[workgroup];
            xy[lane] = (base[0] + id[0]) | (base[1] + id[1]) << 16;
            z_and_index[lane] = (base[2] + id[2]) | (first_slot + workgroup) << 16 | index << index_shift;
        }
        resident.thread.set_payload(program_.device().payload.workgroup_xy, xy);
        resident.thread.set_payload(program_.device().payload.workgroup_z_and_index, z_and_index);
    }

    // Runs the threads round-robin, one segment at a time. A round in which none can run is a deadlock.
    void run_started() {
        for (uint64_t running = started_, round = 0; running > 0; ++round) {
            bool progress = false;
            for (uint32_t i = 0; i < started_; ++i) {
                Resident& resident = residents_[i];
                if (resident.status != ThreadStatus::Switched)
                    continue;
                progress = true;
                machine_.counters.workgroup = resident.workgroup;
                resident.status = resident.thread.run_to_switch();
                running -= resident.status == ThreadStatus::Ended;
                if (resident.status == ThreadStatus::AtBarrier)
                    arrive(resident);
                if (resident.thread.issued() > long_run && round % turns_of_first_thread != 0)
                    break;
            }
            if (!progress)
                fail_at_barrier();
        }
        started_ = 0;
    }

    // The last thread of a supergroup to reach the barrier releases them all.
    void arrive(const Resident& arriving) {
        Supergroup& supergroup = supergroups_[arriving.supergroup];
        arriving.thread.check_shared_steps(supergroup.batches);
        if (++supergroup.waiting < supergroup.batches)
            return;
        supergroup.waiting = 0;
        for (uint32_t i = 0; i < started_; ++i)
            if (residents_[i].supergroup == arriving.supergroup)
                residents_[i].status = ThreadStatus::Switched;
    }

    [[noreturn]] void fail_at_barrier() const {
        const auto waits = [](const Resident& resident) { return resident.status == ThreadStatus::AtBarrier; };
        const Resident& waiting = *std::find_if(residents_.begin(), residents_.end(), waits);
        const uint32_t batches = supergroups_[waiting.supergroup].batches;
        if (batches > share_.threads_in_flight)
            waiting.thread.fail_at_switch(
                fmt::format("a barrier waits for ever: the workgroup needs {} threads, and the chip holds {}", batches,
                            share_.threads_in_flight));
        waiting.thread.fail_at_switch("a barrier waits for ever: a thread of its workgroup has ended");
    }

    const Program& program_;
    const Machine& machine_;
    const Dispatch& dispatch_;
    const DispatchShare& share_;
    std::vector<Supergroup> supergroups_; // those in flight
    std::deque<Resident> residents_;
    uint32_t started_ = 0;
};

void check_dispatch(const Dispatch& dispatch) {
    if (dispatch.workgroup_size == 0 || dispatch.workgroup_size > max_workgroup_size)
        fail(ErrorKind::Limit, "a workgroup has 1 to {} invocations, not {}", max_workgroup_size,
             dispatch.workgroup_size);
    const uint32_t most = std::min(max_workgroups_per_supergroup, 65536U >> dispatch.index_bits());
    if (dispatch.workgroups_per_supergroup == 0 || dispatch.workgroups_per_supergroup > most)
        fail(ErrorKind::Limit, "a supergroup has 1 to {} workgroups, not {}", most, dispatch.workgroups_per_supergroup);
    for (unsigned axis = 0; axis < 3; ++axis)
        if (uint64_t{dispatch.first_workgroup[axis]} + dispatch.workgroups[axis] > max_workgroups_per_axis)
            fail(ErrorKind::Limit, "V3D numbers at most {} workgroups along an axis", max_workgroups_per_axis);
}

} // namespace

void dispatch(const Program& program, const Machine& machine, const Dispatch& dispatch, const DispatchShare& share) {
    check_dispatch(dispatch);
    const uint64_t slots = share.first_slot + share.supergroups_in_flight * dispatch.workgroups_per_supergroup;
    if (dispatch.shared && dispatch.shared->size() < slots * dispatch.shared_bytes_per_workgroup)
        fail(ErrorKind::InvalidInput, "the shared memory is too small for {} workgroups", slots);
    Dispatcher(program, machine, dispatch, share).run();
}

void dispatch(const Program& program, const Machine& machine, const Dispatch& dispatch) {
    check_dispatch(dispatch);
    const uint32_t threads = simulated_qpus * program.threading().threads;
    const uint32_t in_flight = std::min(threads / dispatch.batches_of(dispatch.workgroups_per_supergroup),
                                        workgroup_slots / dispatch.workgroups_per_supergroup);
    qpu::dispatch(program, machine, dispatch,
                  {.supergroups_in_flight = std::max(in_flight, 1U), .threads_in_flight = threads});
}

} // namespace tepui::qpu

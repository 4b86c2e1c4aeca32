// Sync objects, binary and timeline, and sync files.
//
// A job is over when its submit returns, so every fence that exists has signalled. What is left to simulate is whether
// a sync object holds a fence yet, and for which point: one thread may wait for a job that another has still to submit.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <span>
#include <thread>

#include "mesa/shim/descriptor.h"
#include "mesa/shim/handle_table.h"

namespace tepui::shim {

using SyncClock = std::chrono::steady_clock;

// Point 0 stands for whatever fence the object holds, which is all that a binary one has.
struct SyncPoint {
    SyncPoint(uint32_t handle, uint64_t point = 0) : handle(handle), point(point) {}
    bool operator==(const SyncPoint&) const = default;

    uint32_t handle;
    uint64_t point;
};

class SyncObject {
public:
    SyncObject() = default;
    explicit SyncObject(Descriptor exported);
    ~SyncObject();

    bool has_fence(uint64_t point = 0) const { return state_->has_fence && state_->point >= point; }
    uint64_t point() const { return state_->point; }
    // Counts the fences that it has held, so that a waiter notices one that was taken out again before it woke.
    uint32_t fences() const { return state_->fences; }
    // A timeline never goes back, but a fence without a point replaces it.
    void signal(uint64_t point = 0);
    void reset();
    SyncClock::time_point changed_at() const { return changed_at_; }

    bool is_exported() const { return static_cast<bool>(file_); }
    // Moves the state into a file that other processes can map, and returns the object's own descriptor of it.
    int exported();

private:
    struct State {
        std::atomic<bool> has_fence;
        std::atomic<uint32_t> fences;
        std::atomic<uint64_t> point;
    };
    void map_state(Descriptor file);

    State private_state_{};
    State* state_ = &private_state_;
    Descriptor file_;
    SyncClock::time_point changed_at_ = SyncClock::now();
};

struct SyncHandles : HandleTable<SyncObject> {
    SyncHandles() : HandleTable("sync object") {}

    // A sync object that has not changed since before this time is taken to stay so: see Synchronizer::abandon().
    SyncClock::time_point abandoned_at{};
    std::thread::id abandoned_by;
};

// Guards all sync objects and their handles. It is never held during a job, so a wait can time out while one runs.
class Synchronizer {
public:
    explicit Synchronizer(bool has_timelines) : has_timelines_(has_timelines) {}

    // Returns false if the request is not about sync objects.
    bool answer(SyncHandles& handles, const Request& request);

    bool has_fence(const SyncHandles& handles, SyncPoint sync);
    // Gives the handle of a new sync object.
    uint32_t create(SyncHandles& handles, bool signalled);
    void signal(const SyncHandles& handles, std::span<const SyncPoint> which);
    void signal(const SyncHandles& handles, std::span<const uint32_t> which);
    void reset(const SyncHandles& handles, std::span<const uint32_t> which);
    // For when a job has failed. A Vulkan driver's submit thread then stops, while the program may already be waiting
    // for a later job. Such a wait fails too, after a moment in which the driver marks its device as lost.
    void abandon(SyncHandles& handles);

    void before_fork() { mutex_.lock(); }
    void after_fork(bool in_child);

private:
    void answer_timeline(const SyncHandles& handles, const Request& request);
    // Gives the position of the first that has signalled. The deadline is a time of the monotonic clock.
    uint32_t wait(const SyncHandles& handles, std::span<const SyncPoint> which, uint32_t flags, int64_t deadline_ns);
    void export_file(const SyncHandles& handles, const Request& request);
    void import_file(SyncHandles& handles, const Request& request);

    bool has_timelines_;
    std::mutex mutex_;
    std::condition_variable signalled_;
};

// A sync file for a job that is over.
Descriptor make_sync_file();

// The requests that a sync file and a dma-buf take.
void answer_sync_file(const Request& request);
void answer_dma_buffer(const Request& request);

} // namespace tepui::shim

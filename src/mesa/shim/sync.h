// Binary sync objects and sync files.
//
// A job is over when its submit returns, so every fence that exists has signalled. What is left to simulate is whether
// a sync object holds a fence yet: one thread may wait for a job that another has still to submit.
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

class SyncObject {
public:
    SyncObject() = default;
    explicit SyncObject(Descriptor exported);
    ~SyncObject();

    bool has_fence() const { return state_->has_fence; }
    // Counts the fences that it has held, so that a waiter notices one that was taken out again before it woke.
    uint32_t fences() const { return state_->fences; }
    void signal();
    void reset();
    SyncClock::time_point emptied_at() const { return emptied_at_; }

    bool is_exported() const { return static_cast<bool>(file_); }
    // Moves the state into a file that other processes can map, and returns the object's own descriptor of it.
    int exported();

private:
    struct State {
        std::atomic<bool> has_fence;
        std::atomic<uint32_t> fences;
    };
    void map_state(Descriptor file);

    State private_state_{};
    State* state_ = &private_state_;
    Descriptor file_;
    SyncClock::time_point emptied_at_ = SyncClock::now();
};

struct SyncHandles : HandleTable<SyncObject> {
    SyncHandles() : HandleTable("sync object") {}

    // A sync object that has been empty since before this time is taken to stay so: see Synchronizer::abandon().
    SyncClock::time_point abandoned_at{};
    std::thread::id abandoned_by;
};

// Guards all sync objects and their handles. It is never held during a job, so a wait can time out while one runs.
class Synchronizer {
public:
    // Returns false if the request is not about sync objects.
    bool answer(SyncHandles& handles, const Request& request);

    bool has_fence(const SyncHandles& handles, uint32_t handle);
    void signal(const SyncHandles& handles, std::span<const uint32_t> which);
    void reset(const SyncHandles& handles, std::span<const uint32_t> which);
    // For when a job has failed. A Vulkan driver's submit thread then stops, while the program may already be waiting
    // for a later job. Such a wait fails too, after a moment in which the driver marks its device as lost.
    void abandon(SyncHandles& handles);

    void before_fork() { mutex_.lock(); }
    void after_fork(bool in_child);

private:
    void wait(const SyncHandles& handles, const Request& request);
    void export_file(const SyncHandles& handles, const Request& request);
    void import_file(SyncHandles& handles, const Request& request);

    std::mutex mutex_;
    std::condition_variable signalled_;
};

// The requests that a sync file and a dma-buf take.
void answer_sync_file(const Request& request);
void answer_dma_buffer(const Request& request);

} // namespace tepui::shim

// Spreads the independent items of a job, such as tiles or workgroups, over the host's cores.
//
// Which worker gets which item is left to chance, so an item's result must not depend on it. What the pool does make
// repeatable is failure: the error that comes out is the one that a single thread would have met first.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/counters.h"

namespace tepui::runtime {

// One thread uses a pool at a time, and is itself worker 0. The others start when a job first has work for them. A
// child of fork() has none of them, and starts its own.
class WorkerPool {
public:
    static constexpr unsigned max_size = 256;
    // TEPUI_THREADS, or else the number of cores that the process may use. Throws a usage error for a bad value.
    static unsigned default_size();

    explicit WorkerPool(unsigned size = default_size());
    ~WorkerPool();

    unsigned size() const { return size_; }

    using Task = std::function<void(size_t item, unsigned worker)>;
    // Calls `task` for each item below `count`, handing them out in rising order to workers numbered below `workers`
    // and size(). With one worker that is a plain loop. Tasks run with default rounding and denormals, whatever the
    // caller has set. Once a task has thrown no later item starts, and the lowest item's exception is thrown here.
    void for_each(size_t count, const Task& task, unsigned workers = max_size);

private:
    class Helpers;

    unsigned size_;
    std::unique_ptr<Helpers> helpers_;
};

// A T for each worker, made when that worker first asks for it, and on cache lines of its own.
template <typename T>
class PerWorker {
public:
    explicit PerWorker(const WorkerPool& pool) : entries_(pool.size()) {}

    // The arguments go to T's constructor, if it has not run yet.
    template <typename... Arguments>
    T& get(unsigned worker, Arguments&&... arguments) {
        std::unique_ptr<Entry>& entry = entries_[worker];
        if (!entry)
            entry.reset(new Entry{T(std::forward<Arguments>(arguments)...)});
        return entry->value;
    }

    template <typename Visit>
    void for_each_made(Visit visit) {
        for (const std::unique_ptr<Entry>& entry : entries_)
            if (entry)
                visit(entry->value);
    }

private:
    struct alignas(128) Entry {
        T value;
    };
    std::vector<std::unique_ptr<Entry>> entries_;
};

// Counters for each worker, with the settings of `total`. They are added to it when the job is over, or has failed.
class WorkerCounters {
public:
    WorkerCounters(const WorkerPool& pool, Counters& total) : total_(total), counters_(pool) {}
    ~WorkerCounters() {
        counters_.for_each_made([this](const Counters& counters) { total_.add(counters); });
    }

    Counters& operator[](unsigned worker) { return counters_.get(worker, total_.fresh()); }

private:
    Counters& total_;
    PerWorker<Counters> counters_;
};

} // namespace tepui::runtime

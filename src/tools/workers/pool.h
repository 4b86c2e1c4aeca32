// Runs many small jobs in a few long-lived processes, so that a crash or a hang costs one job.
// The processes are forked and never exec: they inherit the job list and keep their caches between jobs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace tepui::tools {

struct PoolOptions {
    uint32_t workers = 0; // 0: one per CPU
    double timeout_seconds = 60;
    uint32_t jobs_per_worker = 0; // a process is replaced after this many; 0: never
    std::vector<std::pair<std::string, std::string>> environment;
};

enum class JobEnd : uint8_t { Returned, Crashed, TimedOut };

struct JobResult {
    JobEnd end = JobEnd::Returned;
    // What the job returned; after a crash or a timeout, the cause.
    std::string reply;
    // What the job wrote to stdout and stderr.
    std::string printed;
    double seconds = 0;
};

// Calls `work` in a worker for each index below `count`, and `finished` in this process as each one ends.
// The calling process must have no other thread.
void run_in_workers(size_t count, const PoolOptions& options, const std::function<std::string(size_t)>& work,
                    const std::function<void(size_t, JobResult)>& finished);

} // namespace tepui::tools

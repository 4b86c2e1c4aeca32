#include "tools/workers/pool.h"
#include "util/print.h"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <stdexcept>

#include <gtest/gtest.h>
#include <unistd.h>

namespace tepui::tools {
namespace {

std::vector<JobResult> pool_results(size_t count, const PoolOptions& options,
                                    const std::function<std::string(size_t)>& work) {
    std::vector<JobResult> results(count, {JobEnd::Crashed, "never reported"});
    run_in_workers(count, options, work, [&](size_t index, JobResult result) { results[index] = std::move(result); });
    return results;
}

size_t processes_used(size_t count, const PoolOptions& options) {
    std::set<std::string> pids;
    for (const JobResult& result : pool_results(count, options, [](size_t) { return std::to_string(getpid()); }))
        pids.insert(result.reply);
    return pids.size();
}

TEST(Pool, WorkersLiveAsLongAsAsked) {
    EXPECT_EQ(processes_used(20, {2}), 2u);
    EXPECT_EQ(processes_used(6, {1, 60, 2}), 3u);
}

TEST(Pool, CarriesLargeRepliesPrintedTextAndEnvironment) {
    const std::vector<JobResult> results = pool_results(2, {1, 60, 0, {{"POOL_TEST", "set"}}}, [](size_t index) {
        print_out("{}", index == 0 ? "a long first message" : std::getenv("POOL_TEST"));
        return std::string(3 << 20, static_cast<char>('a' + index));
    });
    EXPECT_TRUE(results[1].reply == std::string(3 << 20, 'b'));
    EXPECT_EQ(results[0].printed, "a long first message");
    EXPECT_EQ(results[1].printed, "set");
}

TEST(Pool, ACrashCostsOneJob) {
    const std::vector<JobResult> results = pool_results(5, {1}, [](size_t index) {
        if (index == 1)
            std::raise(SIGTERM);
        if (index == 3)
            throw std::runtime_error("lost");
        return std::to_string(index);
    });
    EXPECT_EQ(results[1].end, JobEnd::Crashed);
    EXPECT_EQ(results[1].reply, "signal 15 (Terminated)");
    EXPECT_EQ(results[2].reply, "2");
    EXPECT_EQ(results[3].reply, "exit status 1");
    EXPECT_EQ(results[3].printed, "uncaught exception: lost\n");
    EXPECT_EQ(results[4].reply, "4");
}

TEST(Pool, AHangCostsOneJob) {
    const std::vector<JobResult> results = pool_results(2, {1, 1}, [](size_t index) {
        if (index == 0)
            pause();
        return "done";
    });
    EXPECT_EQ(results[0].end, JobEnd::TimedOut);
    EXPECT_EQ(results[1].reply, "done");
}

} // namespace
} // namespace tepui::tools

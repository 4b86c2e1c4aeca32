#include "runtime/worker_pool.h"

#include <atomic>
#include <cfenv>
#include <thread>

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/memory.h"
#include "util/error.h"

namespace tepui::runtime {
namespace {

// Ends only if two workers run at once.
void meet_in_pool(WorkerPool& pool) {
    std::atomic<int> arrived = 0;
    pool.for_each(2, [&](size_t, unsigned) {
        for (++arrived; arrived < 2;)
            std::this_thread::yield();
    });
}

} // namespace

TEST(WorkerPool, RunsEachItemOnceAndAddsUpTheCounters) {
    WorkerPool pool(4);
    Memory memory;
    const uint64_t sum = memory.allocate("sum", 4).address();
    Counters total;
    {
        WorkerCounters counters(pool, total);
        const auto task = [&](size_t item, unsigned worker) {
            EXPECT_LT(worker, 3U);
            ++counters[worker].executed_instructions;
            memory.atomic(AtomicOp::Add, sum, uint32_t(item));
        };
        pool.for_each(10'000, task, 3);
    }
    EXPECT_EQ(total.executed_instructions, 10'000U);
    EXPECT_EQ(memory.load(sum), 49'995'000U);
}

TEST(WorkerPool, ThrowsTheLowestItemsErrorEvenIfItComesLast) {
    WorkerPool pool(2);
    std::atomic<bool> later_failed = false;
    const auto task = [&](size_t item, unsigned) {
        while (item == 0 && !later_failed)
            std::this_thread::yield();
        later_failed = true;
        fail(ErrorKind::Fault, "item {}", item);
    };
    try {
        pool.for_each(100, task);
        ADD_FAILURE();
    } catch (const Error& error) {
        EXPECT_STREQ(error.what(), "item 0");
    }
    meet_in_pool(pool);
}

TEST(WorkerPool, WorksInAChildProcess) {
    WorkerPool pool(2);
    meet_in_pool(pool);
    const pid_t child = fork();
    if (child == 0) {
        alarm(30);
        meet_in_pool(pool);
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
}

TEST(WorkerPool, RoundsToNearestWhateverTheCallerDoes) {
    std::fesetround(FE_UPWARD);
    WorkerPool(2).for_each(8, [](size_t, unsigned) { EXPECT_EQ(std::fegetround(), FE_TONEAREST); });
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    std::fesetround(FE_TONEAREST);
}

} // namespace tepui::runtime

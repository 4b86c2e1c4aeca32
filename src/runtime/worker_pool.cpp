// The caller starts on a job at once, and helpers join it as they wake. It waits only for those that have joined, so a
// small job costs little more than a loop even when the host's cores are all taken.
#include "runtime/worker_pool.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include <sched.h>
#include <unistd.h>

#include "util/error.h"
#include "util/text.h"

namespace tepui::runtime {
namespace {

// A program may have changed the rounding, or turned denormals off, in the thread that calls us.
class DefaultFloatEnvironment {
public:
    DefaultFloatEnvironment() {
        std::fegetenv(&saved_);
        std::fesetenv(FE_DFL_ENV);
    }
    ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

private:
    std::fenv_t saved_{};
};

// One call of for_each().
class SharedJob {
public:
    SharedJob(size_t count, const WorkerPool::Task& task) : task_(task), end_(count) {}

    // Items are taken in order, so when one fails, all below it have been taken, and will finish or fail too.
    void work(unsigned worker) {
        for (size_t item = next_++; item < end_; item = next_++) {
            try {
                task_(item, worker);
            } catch (...) {
                const std::scoped_lock lock(error_mutex_);
                if (item < end_) {
                    end_ = item;
                    error_ = std::current_exception();
                }
            }
        }
    }

    void rethrow() const {
        if (error_)
            std::rethrow_exception(error_);
    }

private:
    const WorkerPool::Task& task_;
    std::atomic<size_t> next_ = 0, end_;
    std::mutex error_mutex_;
    std::exception_ptr error_;
};

} // namespace

class WorkerPool::Helpers {
public:
    ~Helpers() {
        {
            const std::scoped_lock lock(mutex_);
            stopping_ = true;
        }
        wake_.notify_all();
        for (std::thread& thread : threads_)
            thread.join();
    }

    bool were_lost_in_fork() const { return process_ != getpid(); }

    void run(SharedJob& job, unsigned workers) {
        start_threads(workers - 1);
        std::unique_lock lock(mutex_);
        job_ = &job;
        next_worker_ = 1;
        workers_ = workers;
        lock.unlock();
        wake_.notify_all();
        job.work(0);
        lock.lock();
        workers_ = 0;
        done_.wait(lock, [this] { return busy_ == 0; });
    }

private:
    // The program's signal handlers should not find themselves on threads that it knows nothing of.
    void start_threads(unsigned count) {
        if (threads_.size() >= count)
            return;
        sigset_t blocked, saved;
        sigfillset(&blocked);
        for (const int synchronous : {SIGSEGV, SIGBUS, SIGFPE, SIGILL})
            sigdelset(&blocked, synchronous);
        pthread_sigmask(SIG_BLOCK, &blocked, &saved);
        try {
            while (threads_.size() < count)
                threads_.emplace_back([this] { serve(); });
        } catch (const std::system_error&) {
            // The job comes out the same with fewer threads.
        }
        pthread_sigmask(SIG_SETMASK, &saved, nullptr);
    }

    void serve() {
        const DefaultFloatEnvironment environment;
        std::unique_lock lock(mutex_);
        while (true) {
            wake_.wait(lock, [this] { return stopping_ || next_worker_ < workers_; });
            if (stopping_)
                return;
            const unsigned worker = next_worker_++;
            ++busy_;
            lock.unlock();
            job_->work(worker);
            lock.lock();
            // Nothing is left to hand out, so nobody else need join.
            workers_ = 0;
            if (--busy_ == 0)
                done_.notify_one();
        }
    }

    pid_t process_ = getpid();
    std::vector<std::thread> threads_;
    std::mutex mutex_;
    std::condition_variable wake_, done_;
    SharedJob* job_ = nullptr;
    unsigned next_worker_ = 0, workers_ = 0, busy_ = 0;
    bool stopping_ = false;
};

unsigned WorkerPool::default_size() {
    if (const char* text = std::getenv("TEPUI_THREADS"); text != nullptr && *text != '\0') {
        const std::optional<int64_t> count = parse_integer(text);
        if (!count || *count < 1 || *count > max_size)
            fail(ErrorKind::Usage, "TEPUI_THREADS must be a number from 1 to {}, not '{}'", max_size, text);
        return unsigned(*count);
    }
    cpu_set_t allowed;
    const bool is_known = sched_getaffinity(0, sizeof(allowed), &allowed) == 0;
    return std::clamp(is_known ? unsigned(CPU_COUNT(&allowed)) : std::thread::hardware_concurrency(), 1U, max_size);
}

WorkerPool::WorkerPool(unsigned size) : size_(std::clamp(size, 1U, max_size)) {}

// After a fork the threads cannot be joined, nor their locks be trusted, so what describes them is abandoned.
WorkerPool::~WorkerPool() {
    if (helpers_ && helpers_->were_lost_in_fork())
        std::ignore = helpers_.release();
}

void WorkerPool::for_each(size_t count, const Task& task, unsigned workers) {
    const DefaultFloatEnvironment environment;
    workers = unsigned(std::min<size_t>({count, workers, size_}));
    if (workers <= 1) {
        for (size_t item = 0; item < count; ++item)
            task(item, 0);
        return;
    }
    if (!helpers_ || helpers_->were_lost_in_fork()) {
        std::ignore = helpers_.release();
        helpers_ = std::make_unique<Helpers>();
    }
    SharedJob job(count, task);
    helpers_->run(job, workers);
    job.rethrow();
}

} // namespace tepui::runtime

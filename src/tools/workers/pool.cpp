// The parent sends a job's index down a socket and gets the reply back. A worker's output goes to a file in memory, so
// that it is still there after a crash, and is never mixed with another worker's.
#include "tools/workers/pool.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>

#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/error.h"
#include "util/print.h"
#include "util/socket.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

constexpr size_t max_printed_bytes = size_t{1} << 20;

double monotonic_seconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int checked_call(int result, const char* what) {
    if (result < 0)
        fail(ErrorKind::Internal, "cannot run workers: {}: {}", what, std::strerror(errno));
    return result;
}

[[noreturn]] void serve_jobs(int socket, const std::function<std::string(size_t)>& work) {
    try {
        for (size_t index = 0; receive_bytes(socket, &index, sizeof index);) {
            const std::string reply = work(index);
            std::fflush(nullptr);
            if (!send_message(socket, reply))
                break;
        }
        _exit(0);
    } catch (const std::exception& error) {
        print_to(stderr, "uncaught exception: {}\n", error.what());
        _exit(1);
    }
}

// One process, and the job that it is running.
class Worker {
public:
    Worker() = default;
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker() { stop(); }

    bool busy() const { return busy_; }
    size_t job() const { return job_; }
    int socket() const { return socket_; }
    double running_seconds() const { return monotonic_seconds() - started_; }

    void begin(size_t job, const PoolOptions& options, const std::function<std::string(size_t)>& work) {
        if (options.jobs_per_worker && jobs_begun_ >= options.jobs_per_worker)
            stop();
        if (pid_ < 0)
            start(options, work);
        job_ = job;
        busy_ = true;
        jobs_begun_++;
        started_ = monotonic_seconds();
        // If the process is gone, collect() finds the socket closed.
        send_bytes(socket_, &job, sizeof job);
    }

    // For a worker whose socket is readable.
    JobResult collect() {
        JobResult result;
        if (receive_message(socket_, result.reply))
            return end_job(std::move(result));
        result.end = JobEnd::Crashed;
        result = end_job(std::move(result));
        const int status = stop();
        result.reply = WIFSIGNALED(status)
                           ? fmt::format("signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))
                           : fmt::format("exit status {}", WEXITSTATUS(status));
        return result;
    }

    JobResult abandon(double timeout_seconds) {
        JobResult result = end_job({JobEnd::TimedOut, fmt::format("no result after {:g} s", timeout_seconds)});
        stop();
        return result;
    }

private:
    void start(const PoolOptions& options, const std::function<std::string(size_t)>& work) {
        int sockets[2];
        checked_call(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), "socketpair");
        printed_ = checked_call(memfd_create("worker-output", 0), "memfd_create");
        std::fflush(nullptr);
        pid_ = checked_call(fork(), "fork");
        if (pid_ == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            close(sockets[0]);
            dup2(printed_, STDOUT_FILENO);
            dup2(printed_, STDERR_FILENO);
            for (const auto& [name, value] : options.environment)
                setenv(name.c_str(), value.c_str(), 1);
            serve_jobs(sockets[1], work);
        }
        close(sockets[1]);
        socket_ = sockets[0];
        jobs_begun_ = 0;
    }

    // Returns the wait status.
    int stop() {
        if (pid_ < 0)
            return 0;
        const int status = kill_and_wait(std::exchange(pid_, -1));
        close(socket_);
        close(printed_);
        return status;
    }

    JobResult end_job(JobResult result) {
        busy_ = false;
        result.seconds = running_seconds();
        // The file offset is shared with the worker, so it tells how much was printed.
        const off_t size = lseek(printed_, 0, SEEK_CUR);
        if (size > 0) {
            result.printed.resize(std::min<size_t>(size, max_printed_bytes));
            const ssize_t got = pread(printed_, result.printed.data(), result.printed.size(), 0);
            result.printed.resize(std::max<ssize_t>(got, 0));
            lseek(printed_, 0, SEEK_SET);
        }
        return result;
    }

    pid_t pid_ = -1;
    int socket_ = -1;
    int printed_ = -1;
    bool busy_ = false;
    size_t job_ = 0;
    uint32_t jobs_begun_ = 0;
    double started_ = 0;
};

uint32_t usable_cpus() {
    cpu_set_t cpus;
    checked_call(sched_getaffinity(0, sizeof cpus, &cpus), "sched_getaffinity");
    return CPU_COUNT(&cpus);
}

// Waits until a busy worker has something to say or runs out of time.
std::vector<pollfd> wait_for_workers(const std::vector<Worker>& workers, double timeout_seconds) {
    std::vector<pollfd> sockets;
    double wait_seconds = 1;
    for (const Worker& worker : workers) {
        sockets.push_back({worker.busy() ? worker.socket() : -1, POLLIN, 0});
        if (worker.busy())
            wait_seconds = std::min(wait_seconds, timeout_seconds - worker.running_seconds());
    }
    const int ready = poll(sockets.data(), sockets.size(), static_cast<int>(std::max(wait_seconds, 0.0) * 1000) + 1);
    if (errno != EINTR)
        checked_call(ready, "poll");
    return sockets;
}

} // namespace

void run_in_workers(size_t count, const PoolOptions& options, const std::function<std::string(size_t)>& work,
                    const std::function<void(size_t, JobResult)>& finished) {
    std::vector<Worker> workers(std::min<size_t>(count, options.workers ? options.workers : usable_cpus()));
    for (size_t next = 0, ended = 0; ended < count;) {
        for (Worker& worker : workers)
            if (!worker.busy() && next < count)
                worker.begin(next++, options, work);
        const std::vector<pollfd> sockets = wait_for_workers(workers, options.timeout_seconds);
        for (size_t i = 0; i < workers.size(); i++) {
            Worker& worker = workers[i];
            if (!worker.busy() || (!sockets[i].revents && worker.running_seconds() < options.timeout_seconds))
                continue;
            finished(worker.job(), sockets[i].revents ? worker.collect() : worker.abandon(options.timeout_seconds));
            ended++;
        }
    }
}

} // namespace tepui::tools

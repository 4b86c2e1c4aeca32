// The child watches its own time and memory from a timer that ticks with its processor time. Unlike resource limits,
// that counts for each request, and works under the sanitizers, which reserve terabytes of addresses.
#include "compiler/glsl/child_process.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <new>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/error.h"
#include "util/socket.h"

namespace tepui::glsl {
namespace {

enum ExitStatus : int { done = 0, over_time = 101, over_memory, out_of_memory, uncaught_exception };

constexpr int child_socket = 3;
constexpr long tick_milliseconds = 20;
// glslang recurses on the syntax tree. Only the pages that are touched take memory.
constexpr size_t stack_bytes = size_t{256} << 20;

long peak_memory_mib() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss >> 10;
}

// Only a child uses these.
std::atomic<long> ticks_left, highest_memory_mib;

void on_tick(int) {
    if (--ticks_left < 0)
        _exit(over_time);
    if (peak_memory_mib() > highest_memory_mib)
        _exit(over_memory);
}

struct Service {
    ChildProcess::Handler handler;
    ProcessLimits limits;
};

void* serve(void* argument) {
    const Service& service = *static_cast<const Service*>(argument);
    const long inherited_mib = peak_memory_mib();
    highest_memory_mib = inherited_mib + service.limits.memory_mib;
    const timeval tick{0, tick_milliseconds * 1000};
    const itimerval timer{tick, tick};
    const auto restart_clock = [&] { ticks_left = service.limits.processor_milliseconds / tick_milliseconds; };
    restart_clock();
    std::signal(SIGPROF, on_tick);
    setitimer(ITIMER_PROF, &timer, nullptr);
    try {
        for (ChildProcess::Message request; receive_message(child_socket, request); restart_clock()) {
            send_message(child_socket, service.handler(request));
            // The limit is on the peak, which never falls, so a child that has grown asks to be replaced.
            const bool has_grown = peak_memory_mib() - inherited_mib > service.limits.memory_mib / 8;
            send_bytes(child_socket, &has_grown, sizeof has_grown);
        }
    } catch (const std::bad_alloc&) {
        _exit(out_of_memory);
    } catch (...) {
        _exit(uncaught_exception);
    }
    _exit(done);
}

// Drops what the fork inherited: the parent's signal handlers, and its files, whose readers wait for them to close.
void leave_parent(int socket) {
    for (int number = 1; number < NSIG; ++number)
        if (std::signal(number, SIG_DFL) == SIG_IGN && number != SIGPROF)
            std::signal(number, SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    const rlimit no_core_file{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_file);
    dup2(socket, child_socket);
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO); // glslang prints some of its complaints
    closefrom(child_socket + 1);
}

[[noreturn]] void run_child(pid_t parent, int socket, Service service) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(done);
    leave_parent(socket);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_t thread{};
    if (pthread_create(&thread, &attributes, serve, &service) == 0)
        pthread_join(thread, nullptr);
    _exit(out_of_memory);
}

// If a standard stream is closed, a new descriptor takes its number, and would get what is printed.
int above_standard_streams(int descriptor) {
    const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

} // namespace

void ChildProcess::start() {
    int sockets[2] = {-1, -1};
    parent_ = getpid();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0) {
        for (int& socket : sockets)
            socket = above_standard_streams(socket);
        child_ = sockets[0] < 0 || sockets[1] < 0 ? -1 : fork();
    }
    if (child_ == 0)
        run_child(parent_, sockets[1], {handler_, limits_});
    const int error = errno;
    close(sockets[1]);
    socket_ = sockets[0];
    if (child_ < 0)
        fail(ErrorKind::Limit, "cannot start a process for glslang: {}", std::strerror(error));
}

int ChildProcess::stop() {
    // After a fork of this process, the child belongs to the original.
    const pid_t child = std::exchange(child_, -1);
    const int status = child > 0 && parent_ == getpid() ? kill_and_wait(child) : 0;
    if (socket_ >= 0)
        close(std::exchange(socket_, -1));
    return status;
}

void ChildProcess::report_end(int status) const {
    if (WIFSIGNALED(status))
        fail(ErrorKind::Unsupported, "glslang crashed on this shader ({})", strsignal(WTERMSIG(status)));
    switch (WEXITSTATUS(status)) {
    case over_time:
        fail(ErrorKind::Limit, "glslang needs more processor time than the limit of {:g} s",
             limits_.processor_milliseconds / 1000.0);
    case over_memory: fail(ErrorKind::Limit, "glslang needs more memory than the limit of {} MiB", limits_.memory_mib);
    case out_of_memory: fail(ErrorKind::Limit, "glslang ran out of memory");
    default: fail(ErrorKind::Unsupported, "glslang crashed on this shader (exit status {})", WEXITSTATUS(status));
    }
}

ChildProcess::Message ChildProcess::call(std::span<const uint8_t> request) {
    // An idle child has nothing to say, so one whose socket is readable has been killed.
    if (pollfd idle{socket_, POLLIN, 0}; child_ < 0 || parent_ != getpid() || poll(&idle, 1, 0) > 0) {
        stop();
        start();
    }
    Message reply;
    bool has_grown = false;
    if (!send_message(socket_, request) || !receive_message(socket_, reply) ||
        !receive_bytes(socket_, &has_grown, sizeof has_grown))
        report_end(stop());
    if (has_grown)
        stop();
    return reply;
}

} // namespace tepui::glsl

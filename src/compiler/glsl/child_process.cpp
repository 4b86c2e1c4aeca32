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

namespace tepui::glsl {
namespace {

enum ExitStatus : int { done = 0, over_time = 101, over_memory, out_of_memory, uncaught_exception };

constexpr int child_socket = 3;
constexpr long tick_milliseconds = 20;
// glslang recurses on the syntax tree. Only the pages that are touched take memory.
constexpr size_t stack_bytes = size_t{256} << 20;

struct Header {
    uint64_t size = 0;
    uint64_t is_last = 0; // the child has grown, and asks to be replaced
};

// Repeats a send or a receive until all the bytes have passed.
template <typename Transfer>
bool transfer_all(size_t size, Transfer transfer) {
    for (size_t at = 0; at < size;) {
        const ssize_t count = transfer(at, size - at);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        at += count < 0 ? 0 : count;
    }
    return true;
}

bool send_message(int socket, std::span<const uint8_t> message, bool is_last = false) {
    const Header header{message.size(), is_last};
    ChildProcess::Message bytes(sizeof header);
    std::memcpy(bytes.data(), &header, sizeof header);
    bytes.insert(bytes.end(), message.begin(), message.end());
    return transfer_all(bytes.size(),
                        [&](size_t at, size_t size) { return send(socket, &bytes[at], size, MSG_NOSIGNAL); });
}

bool receive_message(int socket, Header& header, ChildProcess::Message& message) {
    const auto receive = [&](void* data, size_t total) {
        return transfer_all(
            total, [&](size_t at, size_t size) { return recv(socket, static_cast<char*>(data) + at, size, 0); });
    };
    if (!receive(&header, sizeof header))
        return false;
    message.resize(header.size);
    return receive(message.data(), message.size());
}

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
        Header header;
        for (ChildProcess::Message request; receive_message(child_socket, header, request); restart_clock()) {
            const ChildProcess::Message reply = service.handler(request);
            send_message(child_socket, reply, peak_memory_mib() - inherited_mib > service.limits.memory_mib / 8);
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

// A child that has closed its socket is already dying, and keeps its own status.
int ChildProcess::stop() {
    int status = 0;
    if (const pid_t child = std::exchange(child_, -1); child > 0 && parent_ == getpid()) {
        kill(child, SIGKILL);
        while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
        }
    }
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
    Header header;
    Message reply;
    if (!send_message(socket_, request) || !receive_message(socket_, header, reply))
        report_end(stop());
    if (header.is_last != 0)
        stop();
    return reply;
}

} // namespace tepui::glsl

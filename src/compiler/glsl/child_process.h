// glslang cannot be interrupted, and some input crashes it. So it runs in a child process, which stays for the next
// request because glslang takes long to build its tables of built-in functions.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <sys/types.h>

namespace tepui::glsl {

// For one request.
struct ProcessLimits {
    unsigned processor_milliseconds = 20'000;
    unsigned memory_mib = 2048;
};

// The child is a fork, made at the first request, and again after one that ended it. It is killed when the thread that
// made it ends, so only one thread may use an object. That thread's process may fork, and each copy gets its own child.
class ChildProcess {
public:
    using Message = std::vector<uint8_t>;
    using Handler = Message (*)(std::span<const uint8_t> request);

    explicit ChildProcess(Handler handler, ProcessLimits limits = {}) : handler_(handler), limits_(limits) {}
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;
    ~ChildProcess() { stop(); }

    // What the handler returns in the child. Throws ErrorKind::Limit if it passes a limit, and ErrorKind::Unsupported
    // if it crashes.
    Message call(std::span<const uint8_t> request);

private:
    void start();
    // Returns the wait status.
    int stop();
    [[noreturn]] void report_end(int status) const;

    Handler handler_;
    ProcessLimits limits_;
    pid_t parent_ = -1;
    pid_t child_ = -1;
    int socket_ = -1;
};

} // namespace tepui::glsl

#include "mesa/shim/request.h"

#include <atomic>
#include <cstring>

#include <sys/uio.h>
#include <unistd.h>

namespace tepui::shim {
namespace {

// The calls that copy between processes also work within one, and report a bad address instead of raising a signal.
template <typename Copy>
bool copy_checked(Copy copy, void* ours, uint64_t callers, size_t size) {
    const iovec local{ours, size};
    const iovec remote{reinterpret_cast<void*>(callers), size}; // NOLINT(performance-no-int-to-ptr)
    const ssize_t copied = size == 0 ? 0 : copy(getpid(), &local, 1, &remote, 1, 0);
    // A sandbox or an emulator may lack them. Then only null is caught.
    if (copied < 0 && (errno == ENOSYS || errno == EPERM) && callers != 0)
        return false;
    if (copied != static_cast<ssize_t>(size))
        refuse(EFAULT, "the {} bytes at {:#x} are not in the program's memory", size, callers);
    return true;
}

} // namespace

int checked(int result, const char* call) {
    const int error_number = errno;
    if (result < 0)
        refuse(error_number, "{} failed: {}", call, std::strerror(error_number));
    return result;
}

void check_flags(uint64_t flags, uint64_t known) {
    if ((flags & ~known) != 0)
        refuse(EINVAL, "unknown flags {:#x}", flags & ~known);
}

void copy_from_caller(void* to, uint64_t from, size_t size) {
    if (!copy_checked(process_vm_readv, to, from, size))
        std::memcpy(to, reinterpret_cast<const void*>(from), size); // NOLINT(performance-no-int-to-ptr)
}

void copy_to_caller(uint64_t to, const void* from, size_t size) {
    if (!copy_checked(process_vm_writev, const_cast<void*>(from), to, size))
        std::memcpy(reinterpret_cast<void*>(to), from, size); // NOLINT(performance-no-int-to-ptr)
}

void report(const std::string& message) {
    constexpr uint64_t max_lines = 20;
    static std::atomic<uint64_t> reports;
    const uint64_t earlier = reports++;
    if (earlier > max_lines)
        return;
    const std::string line = "tepui: " + (earlier < max_lines ? message : "no further errors are printed") + '\n';
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

} // namespace tepui::shim

// One ioctl, as the kernel takes it: the caller's structures are copied in and out, so a wild pointer is an error and
// not a crash, and a refusal becomes errno.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <linux/ioctl.h>

namespace tepui::shim {

class Refusal : public std::runtime_error {
public:
    Refusal(int error_number, const std::string& why) : std::runtime_error(why), error_number(error_number) {}

    int error_number;
};

template <typename... Arguments>
[[noreturn]] void refuse(int error_number, fmt::format_string<const Arguments&...> why, const Arguments&... arguments) {
    throw Refusal(error_number, fmt::vformat(why, fmt::make_format_args(arguments...)));
}

// Passes on the result of a system call, or refuses with its errno.
int checked(int result, const char* call);

// Refuses flags outside `known`. A padding field has none.
void check_flags(uint64_t flags, uint64_t known);

void copy_from_caller(void* to, uint64_t from, size_t size);
void copy_to_caller(uint64_t to, const void* from, size_t size);

template <typename T>
T read_from_caller(uint64_t address) {
    T value{};
    copy_from_caller(&value, address, sizeof value);
    return value;
}

template <typename T>
std::vector<T> read_from_caller(uint64_t address, uint32_t count) {
    constexpr uint32_t max_count = 1 << 22;
    if (count > max_count)
        refuse(ENOMEM, "an array has {} entries", count);
    std::vector<T> values(count);
    copy_from_caller(values.data(), address, count * sizeof(T));
    return values;
}

// The code holds the size of the caller's structure. An older caller's is shorter, and its missing fields read as zero.
class Request {
public:
    Request(unsigned long code, void* argument)
        : code_(static_cast<uint32_t>(code)), argument_(reinterpret_cast<uintptr_t>(argument)) {}

    uint32_t code() const { return code_; }
    unsigned type() const { return _IOC_TYPE(code_); }
    unsigned number() const { return _IOC_NR(code_); }

    template <typename T>
    T read() const {
        T value{};
        if ((_IOC_DIR(code_) & _IOC_WRITE) != 0)
            copy_from_caller(&value, argument_, std::min<size_t>(sizeof value, _IOC_SIZE(code_)));
        return value;
    }

    template <typename T>
    void write(const T& value) const {
        if ((_IOC_DIR(code_) & _IOC_READ) != 0)
            copy_to_caller(argument_, &value, std::min<size_t>(sizeof value, _IOC_SIZE(code_)));
    }

private:
    uint32_t code_;
    uint64_t argument_;
};

// Prints "tepui: MESSAGE" on stderr, up to a limit for each process: a program may repeat a mistake in every frame.
void report(const std::string& message);

} // namespace tepui::shim

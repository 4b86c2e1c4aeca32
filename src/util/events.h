// How the processes under `tepui exec` report to it. Each appends lines of the form "NAME NUMBER" to the file that
// TEPUI_EVENTS names, and exec adds up the numbers of each name. A line is one write to a file opened for appending, so
// lines never mix, and none is lost when a process is killed. This header needs no library.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include <fcntl.h>
#include <unistd.h>

namespace tepui::events {

inline constexpr const char* file_variable = "TEPUI_EVENTS";

inline constexpr std::string_view tepui_shaders = "tepui_shaders";
inline constexpr std::string_view mesa_shaders = "mesa_shaders";
// Time in the back end, whichever it was.
inline constexpr std::string_view compile_ns = "compile_ns";
inline constexpr std::string_view executed_instructions = "executed_instructions";
inline constexpr std::string_view estimated_cycles = "estimated_cycles";
inline constexpr std::string_view faults = "faults";

// Does nothing outside `tepui exec`. The file is opened each time, since a program may close descriptors or fork.
inline void record(std::string_view name, uint64_t amount) {
    const char* path = std::getenv(file_variable);
    if (path == nullptr || amount == 0)
        return;
    const int file = ::open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file < 0)
        return;
    const std::string line = std::string(name) + ' ' + std::to_string(amount) + '\n';
    [[maybe_unused]] const ssize_t written = ::write(file, line.data(), line.size());
    ::close(file);
}

} // namespace tepui::events

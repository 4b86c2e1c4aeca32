// How the processes under `tepui exec --profile` or `--capture` say where their shaders came from, and what those cost.
// Each appends records to the file that TEPUI_SHADER_LOG names. A record is one write, so records never mix, and none
// is lost when a process is killed. This header needs no library.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <string>
#include <string_view>

#include <fcntl.h>
#include <unistd.h>

namespace tepui::shader_log {

inline constexpr const char* file_variable = "TEPUI_SHADER_LOG";

// What a record's fields are. Stages have SPIR-V's numbers, which are also Mesa's.
enum class Kind : uint8_t {
    // From the Vulkan layer: the thread starts to create a pipeline. For each shader: its stage, its entry point, its
    // specialization constants as pairs of 64-bit id and value, and its module.
    Pipeline,
    PipelineEnd,
    // From a driver: the stage, whether it is for binning, whether NIR calls it internal, its occupancy and the unit of
    // that, NIR's name for it, Mesa's hash of its source, and its code.
    Code,
    // The same from zink, whose code is SPIR-V.
    Translation,
    // From a simulated GPU, for each program that a job ran: the hash of its code, its launches and its cycles.
    Work,
};

inline bool is_kept() {
    return std::getenv(file_variable) != nullptr;
}

// A record is its size, and then each field after its own size. The first three fields are the kind, the thread and
// the time in nanoseconds.
class Record {
public:
    explicit Record(Kind kind) {
        timespec now{};
        clock_gettime(CLOCK_REALTIME, &now);
        number(uint64_t(kind)).number(gettid()).number(uint64_t(now.tv_sec) * 1'000'000'000 + now.tv_nsec);
    }

    Record& number(uint64_t value) { return bytes(&value, sizeof(value)); }
    Record& text(std::string_view text) { return bytes(text.data(), text.size()); }
    Record& bytes(const void* data, uint64_t size) {
        fields_.append(reinterpret_cast<const char*>(&size), sizeof(size)).append(static_cast<const char*>(data), size);
        return *this;
    }

    // The file is opened each time, since a program may close descriptors or fork.
    void append() const {
        const char* path = std::getenv(file_variable);
        const int file = path == nullptr ? -1 : ::open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        if (file < 0)
            return;
        const uint64_t size = fields_.size();
        const std::string whole = std::string(reinterpret_cast<const char*>(&size), sizeof(size)) + fields_;
        [[maybe_unused]] const ssize_t written = ::write(file, whole.data(), whole.size());
        ::close(file);
    }

private:
    std::string fields_;
};

} // namespace tepui::shader_log

// Files are known by device and inode, so a link or another spelling of the path is recognised as the same file.
#include "util/input_guard.h"

#include <optional>

#include <sys/stat.h>

#include "util/error.h"

namespace tepui {
namespace {

thread_local InputGuard* current_guard = nullptr;

// Nothing for a terminal, a pipe or /dev/null, which one command may well both read and write.
std::optional<std::pair<uint64_t, uint64_t>> identify_guarded_file(const std::string& path) {
    struct stat status {};
    if (current_guard == nullptr || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
        return std::nullopt;
    return std::pair{status.st_dev, status.st_ino};
}

} // namespace

InputGuard::InputGuard() : outer_(std::exchange(current_guard, this)) {}

InputGuard::~InputGuard() {
    current_guard = outer_;
}

std::vector<std::string> InputGuard::paths() const {
    std::vector<std::string> all;
    for (const auto& [file, path] : inputs_)
        all.push_back(path);
    return all;
}

void InputGuard::note(const std::string& path) {
    if (const auto file = identify_guarded_file(path))
        current_guard->inputs_.emplace(*file, path);
}

void InputGuard::release(const std::string& path) {
    if (const auto file = identify_guarded_file(path))
        current_guard->inputs_.erase(*file);
}

void InputGuard::check_output(const std::string& path) {
    if (const auto file = identify_guarded_file(path); file && current_guard->inputs_.contains(*file))
        fail_at({path}, ErrorKind::Usage, "this file is an input of the command, so it is not overwritten");
}

} // namespace tepui

// Keeps a command from overwriting its own inputs.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace tepui {

// While a guard lives, read_file() on its thread notes every file, and writing to one of them is refused under any of
// its names. Without a guard the functions below do nothing.
class InputGuard {
public:
    InputGuard();
    InputGuard(const InputGuard&) = delete;
    InputGuard& operator=(const InputGuard&) = delete;
    ~InputGuard();

    std::vector<std::string> paths() const;

    // For an input that another process reads.
    static void note(const std::string& path);
    // For a file that the user has asked to have updated.
    static void release(const std::string& path);
    // Throws a usage error if the path is an input.
    static void check_output(const std::string& path);

private:
    std::map<std::pair<uint64_t, uint64_t>, std::string> inputs_; // paths, by device and inode
    InputGuard* outer_;
};

} // namespace tepui

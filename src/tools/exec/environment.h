// The environment variables that lead a program to one of Mesa's drivers, and to no other.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "tools/exec/process.h"

namespace tepui::tools {

// One of Mesa's variables, set for a target. It is a list with commas, and keeps the entries that the user gave it.
struct DriverOption {
    const char* variable;
    const char* value;
    // Otherwise it holds one value, which replaces the user's.
    bool is_list = true;
};

// A driver that `tepui exec` can run programs on.
struct ExecTarget {
    std::string_view name;
    // The preloaded library that simulates its GPU, and Mesa's Vulkan driver for that. Both are empty for a CPU driver.
    std::string_view device_library, vulkan_library;
    // GALLIUM_DRIVER, for a CPU driver.
    std::string_view software_driver;
    bool needs_virgl_server = false;
    std::span<const DriverOption> options;
};

std::string exec_target_names();
// Throws a usage error that lists the targets.
const ExecTarget& find_exec_target(const std::string& name);

// A private folder for the files of one run, which goes with them. Its path is short and has no special character.
class RunFolder {
public:
    RunFolder();
    RunFolder(const RunFolder&) = delete;
    ~RunFolder();

    std::string file(std::string_view name) const { return path_ / name; }

private:
    std::filesystem::path path_;
};

// The caller's variables, with the library preloaded that hides the real GPUs and simulates the target's, if it has
// one.
Variables variables_without_real_gpus(const ExecTarget& target, const RunFolder& folder);
// Adds what makes GL and Vulkan load the target's driver from tepui's build of Mesa. Throws if that is missing.
void select_driver(const ExecTarget& target, const RunFolder& folder, Variables& variables);
// Adds what makes the processes write the shader log to `log_file`, and OpenGL's sources into `gl_folder`.
void record_shaders(const ExecTarget& target, const RunFolder& folder, const std::string& log_file,
                    const std::string& gl_folder, Variables& variables);

} // namespace tepui::tools

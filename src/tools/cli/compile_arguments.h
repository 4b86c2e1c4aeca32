// The arguments that every command which compiles has in common.
#pragma once

#include "compiler/options.h"
#include "tools/cli/command.h"

namespace tepui::tools {

// Each word is one stress mode, or several with commas between. Throws a usage Error that lists the modes.
Stress parse_stress(const std::vector<std::string>& words);

inline constexpr const char* trap_undefined_help =
    "Stop where a value that nothing wrote is stored or decides a branch";

// --target, --stress, --validate, --wave-size and --print-after.
struct CompileArguments {
    std::string target;
    std::vector<std::string> stress;
    bool validate = false;
    uint32_t wave_size = 0;
    std::vector<std::string> print_after;

    // Returns --target, which most commands go on to require.
    Argument declare(Command& command, const std::string& more_on_target = "");
    // For a command that takes none of the others.
    void declare_print_after(Command& command);
    CompileOptions options() const;
};

} // namespace tepui::tools

// What `tepui test` and deqp-tepui run their cases on.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/compile_arguments.h"
#include "tools/test/runner.h"

namespace tepui::tools {

struct CaseTarget : CompileArguments {
    bool no_skips = false;
    bool skip_limits = false;
    bool shade_all = false;
    bool trap_undefined = false;
    std::vector<std::string> roots;

    void declare(Command& command);
    // The same settings as arguments.
    std::vector<std::string> words() const;
    // A missing or unknown target, or an unknown stress mode, is a usage error.
    CaseRunner runner() const;
    // What deqp-runner's renderer_check and version_check see.
    std::string renderer() const { return "tepui " + target; }
    static std::string version();
};

} // namespace tepui::tools

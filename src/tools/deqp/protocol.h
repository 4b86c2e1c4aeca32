// dEQP's command line, console output and log, as far as deqp-runner relies on them.
#pragma once

#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "tools/cli/command.h"
#include "tools/test/runner.h"

namespace tepui::tools {

struct DeqpArguments {
    std::string cases; // names between commas, with * for any text
    std::string caselist_file;
    std::string log_filename = "TestResults.qpa";
    std::string runmode = "execute";

    void declare(Command& command);
};

struct DeqpDevice {
    std::string renderer;
    std::string version;
    std::vector<std::string> roots;
    CaseRunner run;
};

// run_program() for deqp-tepui. It drops the --deqp- options that set up a window, a context or a cache.
int run_deqp_program(const std::vector<std::string>& arguments, const std::function<void(Command&)>& declare);

// Runs the chosen cases in this process, and returns the exit status.
int run_deqp_cases(const DeqpArguments& arguments, const DeqpDevice& device, std::FILE* console);

} // namespace tepui::tools

// How a job declares its arguments. CLI11 does the parsing, out of sight because its header is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace CLI {
class App;
class Option;
} // namespace CLI

namespace tepui::tools {

inline constexpr int exit_success = 0;
inline constexpr int exit_failure = 1;
inline constexpr int exit_usage = 2;

class Argument {
public:
    explicit Argument(CLI::Option* option) : option_(option) {}
    Argument& required();
    // The word that stands for the value in --help.
    Argument& value_name(const std::string& name);

private:
    CLI::Option* option_;
};

// `names` is "-o,--output" for an option, or a bare word for a positional argument.
class Command {
public:
    Command(CLI::App* app, int* exit_status) : app_(app), exit_status_(exit_status) {}

    Command subcommand(const std::string& name, const std::string& description);
    Argument option(const std::string& names, std::string& value, const std::string& help);
    Argument option(const std::string& names, uint32_t& value, const std::string& help);
    Argument option(const std::string& names, uint64_t& value, const std::string& help);
    Argument option(const std::string& names, double& value, const std::string& help);
    // An option takes one value each time it is given; a positional argument takes all that remain.
    Argument option(const std::string& names, std::vector<std::string>& values, const std::string& help);
    Argument flag(const std::string& names, bool& value, const std::string& help);
    // Returns the exit status. An Error that it throws is printed, and exits with exit_usage or exit_failure.
    void action(std::function<int()> run);

private:
    CLI::App* app_;
    int* exit_status_;
};

// Lets `declare` add the arguments and subcommands, parses the command line and runs the chosen action.
int run_program(const std::string& name, const std::string& description, int argc, char** argv,
                const std::function<void(Command&)>& declare);

} // namespace tepui::tools

// How a job declares its arguments. CLI11 does the parsing, out of sight because its header is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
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

// What the commands of one program share with the parser.
struct ProgramState {
    int exit_status = exit_success;
    // By subcommand.
    std::map<std::string, std::vector<std::string>*> words_after_dashes;
};

// `names` is "-o,--output" for an option, or a bare word for a positional argument.
class Command {
public:
    Command(CLI::App* app, ProgramState* state) : app_(app), state_(state) {}

    Command subcommand(const std::string& name, const std::string& description);
    Argument option(const std::string& names, std::string& value, const std::string& help);
    Argument option(const std::string& names, uint32_t& value, const std::string& help);
    Argument option(const std::string& names, uint64_t& value, const std::string& help);
    Argument option(const std::string& names, double& value, const std::string& help);
    // An option takes one value each time it is given; a positional argument takes all that remain.
    Argument option(const std::string& names, std::vector<std::string>& values, const std::string& help);
    Argument flag(const std::string& names, bool& value, const std::string& help);
    // Takes all that follows "--" exactly as it is, which a positional argument does not: the parser splits "[a,b]".
    void words_after_dashes(std::vector<std::string>& words, const std::string& help);
    // Returns the exit status. An Error that it throws is printed, and exits with exit_usage or exit_failure.
    void action(std::function<int()> run);

private:
    CLI::App* app_;
    ProgramState* state_;
};

// Lets `declare` add the arguments and subcommands, parses the command line and runs the chosen action.
int run_program(const std::string& name, const std::string& description, int argc, char** argv,
                const std::function<void(Command&)>& declare);

} // namespace tepui::tools

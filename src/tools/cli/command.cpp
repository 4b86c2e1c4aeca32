// The only file that includes CLI11. It also turns whatever a command throws into a message and an exit status, so no
// command prints its own fatal errors.
#include "tools/cli/command.h"

#include <algorithm>
#include <csignal>
#include <cstdio>

#include <CLI/CLI.hpp>
#include <fcntl.h>
#include <unistd.h>

#include "tepui_config.h"
#include "util/error.h"
#include "util/input_guard.h"
#include "util/print.h"

namespace tepui::tools {

Argument& Argument::required() {
    option_->required();
    return *this;
}

Argument& Argument::value_name(const std::string& name) {
    option_->type_name(name);
    return *this;
}

Command Command::subcommand(const std::string& name, const std::string& description) {
    app_->require_subcommand(1);
    return {app_->add_subcommand(name, description), state_};
}

Argument Command::option(const std::string& names, std::string& value, const std::string& help) {
    return Argument(app_->add_option(names, value, help));
}

Argument Command::option(const std::string& names, uint32_t& value, const std::string& help) {
    return Argument(app_->add_option(names, value, help));
}

Argument Command::option(const std::string& names, uint64_t& value, const std::string& help) {
    return Argument(app_->add_option(names, value, help));
}

Argument Command::option(const std::string& names, double& value, const std::string& help) {
    return Argument(app_->add_option(names, value, help));
}

Argument Command::option(const std::string& names, std::vector<std::string>& values, const std::string& help) {
    return Argument(app_->add_option(names, values, help)->allow_extra_args(!names.starts_with('-')));
}

Argument Command::flag(const std::string& names, bool& value, const std::string& help) {
    return Argument(app_->add_flag(names, value, help));
}

void Command::words_after_dashes(std::vector<std::string>& words, const std::string& help) {
    app_->footer(help);
    state_->words_after_dashes[app_->get_name()] = &words;
}

void Command::action(std::function<int()> run) {
    app_->callback([state = state_, run = std::move(run)] { state->exit_status = run(); });
}

namespace {

// Makes every failed write an error that the command sees, so that it can still save its other results.
void prepare_outputs() {
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    // The next file to be opened would take a closed stream's number, and with it all that is printed.
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

// Returns how many arguments are left for the parser.
int take_words_after_dashes(const ProgramState& state, int argc, char** argv) {
    const auto taker = state.words_after_dashes.find(argc > 1 ? argv[1] : "");
    char** dashes = std::find(argv, argv + argc, std::string_view("--"));
    if (taker == state.words_after_dashes.end() || dashes == argv + argc)
        return argc;
    taker->second->assign(dashes + 1, argv + argc);
    return dashes - argv;
}

int parse_and_run(const std::string& name, const std::string& description, int argc, char** argv,
                  const std::function<void(Command&)>& declare) {
    ProgramState state;
    CLI::App app(description, name);
    try {
        app.set_version_flag("--version", name + " " TEPUI_VERSION);
        Command program(&app, &state);
        declare(program);
        app.parse(take_words_after_dashes(state, argc, argv), argv);
        return state.exit_status;
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? exit_success : exit_usage;
    } catch (const Error& error) {
        const std::string prefix = error.place().file.empty() ? name + ": " : "";
        print_to(stderr, "{}{}\n", prefix, error.describe());
        return error.kind() == ErrorKind::Usage ? exit_usage : exit_failure;
    } catch (const std::exception& error) {
        print_to(stderr, "{}: {}\n", name, error.what());
        return exit_failure;
    }
}

} // namespace

int run_program(const std::string& name, const std::string& description, int argc, char** argv,
                const std::function<void(Command&)>& declare) {
    prepare_outputs();
    const InputGuard guard;
    const int exit_status = parse_and_run(name, description, argc, argv, declare);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0)
        return exit_status;
    print_to(stderr, "{}: cannot write to the standard output\n", name);
    return exit_status == exit_success ? exit_failure : exit_status;
}

} // namespace tepui::tools

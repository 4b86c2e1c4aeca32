// Turns the shared arguments into CompileOptions, with the observer that --print-after asks for.
#include "tools/cli/compile_arguments.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "api/compile.h"
#include "api/stress.h"
#include "compiler/pass_runner.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

// The command's own stderr. Worker processes have theirs captured, so this is a copy that is taken before any is
// forked.
int command_stderr() {
    static const int descriptor = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    return descriptor;
}

// One write for each text keeps the workers' texts apart.
void write_to_command_stderr(std::string_view text) {
    for (ssize_t written = 0; written >= 0 && size_t(written) < text.size();) {
        text.remove_prefix(written);
        written = write(command_stderr(), text.data(), text.size());
    }
}

// Prints to stderr, so that a command's own output stays as it is.
class PassPrinter final : public PassObserver {
public:
    explicit PassPrinter(const std::vector<std::string>& lists) {
        for (const std::string& list : lists)
            for (const std::string_view name : split_words(list, ", "))
                wanted_.push_back(to_lower(name));
    }

    bool wants(std::string_view pass) override {
        if (!has(ran_, pass))
            ran_.emplace_back(pass);
        return has(wanted_, pass) || has(wanted_, "all");
    }
    void show(std::string_view pass, Stage stage, const std::string& program) override {
        write_to_command_stderr(fmt::format("--- {} shader after {}\n{}\n", stage_name(stage), pass, program));
    }
    void finish() override {
        for (const std::string& pass : wanted_)
            if (pass != "all" && !has(ran_, pass))
                write_to_command_stderr(
                    fmt::format("tepui: no pass named '{}' ran; these did: {}\n", pass, join(ran_, ", ")));
        ran_.clear();
    }

private:
    static bool has(const std::vector<std::string>& names, std::string_view name) {
        return std::find(names.begin(), names.end(), name) != names.end();
    }

    std::vector<std::string> wanted_, ran_;
};

} // namespace

Stress parse_stress(const std::vector<std::string>& words) {
    return parse_stress_modes(join(words, ","));
}

Argument CompileArguments::declare(Command& command, const std::string& more_on_target) {
    const Argument target_argument =
        command.option("--target", target, "One of: " + backend_names() + more_on_target).value_name("T");
    command.option("--stress", stress, "Force the rare paths: " + stress_mode_names()).value_name("NAME[,NAME]");
    command.flag("--validate", validate, "Check the IR, the register allocation and the hardware's rules");
    command.option("--wave-size", wave_size, "32 or 64, on a target that has both").value_name("N");
    declare_print_after(command);
    return target_argument;
}

void CompileArguments::declare_print_after(Command& command) {
    command_stderr();
    command.option("--print-after", print_after, "Print the program to stderr after these passes, or after all")
        .value_name("PASS[,PASS]");
}

CompileOptions CompileArguments::options() const {
    if (wave_size != 0 && wave_size != 32 && wave_size != 64)
        fail(ErrorKind::Usage, "--wave-size must be 32 or 64");
    CompileOptions options;
    options.stress = parse_stress(stress);
    options.validate = validate;
    options.wave_size = wave_size;
    if (!print_after.empty())
        options.observer = std::make_shared<PassPrinter>(print_after);
    return options;
}

} // namespace tepui::tools

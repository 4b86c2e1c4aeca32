// `tepui exec`: runs an unmodified program on one of Mesa's drivers, over a simulated GPU or on the CPU.
//
// All that it does to the program is done through the environment, so the program's children follow. They report what
// they compile and execute to a file of events, from which come the summary and the exit status.
#include <cerrno>
#include <cstring>
#include <memory>
#include <optional>
#include <set>

#include <sys/wait.h>
#include <unistd.h>

#include "api/compile.h"
#include "api/stress.h"
#include "runtime/worker_pool.h"
#include "tools/cli/compile_arguments.h"
#include "tools/commands.h"
#include "tools/exec/environment.h"
#include "tools/exec/summary.h"
#include "tools/exec/virgl_server.h"
#include "tools/profile/capture.h"
#include "tools/profile/profile.h"
#include "util/error.h"
#include "util/events.h"
#include "util/file.h"
#include "util/input_guard.h"
#include "util/print.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

struct ExecArguments {
    std::string target;
    std::string compiler = "tepui";
    std::string summary, profile, capture;
    std::vector<std::string> stress;
    std::vector<std::string> command;
};

// A run can take hours, so a file that cannot be saved is refused before it.
void check_output_path(const ExecArguments& arguments, const std::string& file) {
    for (const std::string& word : arguments.command)
        InputGuard::note(word);
    InputGuard::check_output(file);
    const std::filesystem::path path = std::filesystem::absolute(file);
    errno = EISDIR;
    if (is_directory(path) || access((exists(path) ? path : path.parent_path()).c_str(), W_OK) != 0)
        fail_at({file}, ErrorKind::InvalidInput, "cannot write: {}", std::strerror(errno));
}

void check_exec_arguments(const ExecTarget& target, const ExecArguments& arguments) {
    if (arguments.command.empty())
        fail(ErrorKind::Usage, "exec needs a command to run, after --");
    if (arguments.compiler != "tepui" && arguments.compiler != "mesa")
        fail(ErrorKind::Usage, "unknown compiler '{}'; the compilers are tepui and mesa", arguments.compiler);
    if (arguments.compiler == "mesa" && !arguments.stress.empty())
        fail(ErrorKind::Usage, "Mesa's compiler has no stress modes");
    parse_stress(arguments.stress);
    // This throws for a bad TEPUI_THREADS, which the program would only see as a GPU that does not answer.
    runtime::WorkerPool::default_size();
    if (!arguments.profile.empty() && target.device_library.empty())
        fail(ErrorKind::Usage, "{} draws on the CPU, and counts no cycles for --profile; --capture works on it",
             target.name);
    std::set<std::filesystem::path> outputs;
    for (const std::string& path : {arguments.summary, arguments.profile, arguments.capture})
        if (!path.empty() && !outputs.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(path))).second)
            fail(ErrorKind::Usage, "{} is named for two outputs", path);
    for (const std::string& file : {arguments.summary, arguments.profile})
        if (!file.empty())
            check_output_path(arguments, file);
    if (!arguments.profile.empty())
        find_backend(arguments.target);
    if (!arguments.capture.empty())
        check_capture_folder(arguments.capture);
}

struct ExecOutcome {
    int wait_status;
    uint64_t faults;
};

// A sentence, unless the command has ended well.
std::string describe_failure(const ExecOutcome& outcome) {
    if (outcome.faults != 0)
        return "The GPU faulted.";
    if (WIFSIGNALED(outcome.wait_status))
        return fmt::format("The command was ended by signal {}.", WTERMSIG(outcome.wait_status));
    const int status = WEXITSTATUS(outcome.wait_status);
    return status == 0 ? "" : fmt::format("The command failed with status {}.", status);
}

void save_recording(const Recording& recording, const ExecArguments& arguments, const ExecOutcome& outcome) {
    if (!arguments.profile.empty())
        write_text_file(arguments.profile,
                        profile_html({recording, find_backend(arguments.target)},
                                     {join(arguments.command, " "), arguments.compiler, describe_failure(outcome)}));
    // virgl is no target of the other commands, and takes full TGSI as softpipe does.
    const bool is_virgl = find_exec_target(arguments.target).needs_virgl_server;
    if (!arguments.capture.empty())
        write_capture(arguments.capture, is_virgl ? "softpipe" : arguments.target, recording.programs);
}

ExecOutcome run_on_driver(const ExecTarget& target, const ExecArguments& arguments) {
    const HeldSignals signals;
    const RunFolder folder;
    const Variables for_host = variables_without_real_gpus(target, folder);
    Launch launch{arguments.command, for_host};
    select_driver(target, folder, launch.variables);
    launch.variables["TEPUI_COMPILER"] = arguments.compiler;
    if (!arguments.stress.empty())
        launch.variables["TEPUI_STRESS"] = join(arguments.stress, ",");
    const std::string events_file = folder.file("events");
    write_text_file(events_file, "");
    launch.variables[events::file_variable] = events_file;
    const bool records = !arguments.profile.empty() || !arguments.capture.empty();
    const std::string log_file = folder.file("shaders"), gl_folder = folder.file("gl");
    if (records)
        record_shaders(target, folder, log_file, gl_folder, launch.variables);

    std::optional<VirglServer> server;
    if (target.needs_virgl_server)
        launch.variables["VTEST_SOCKET_NAME"] = server.emplace(for_host, folder, signals).socket();

    const int wait_status = signals.wait_for(start_process(launch, signals));
    if (server && wait_status != 0 && !server->output().empty())
        print_to(stderr, "tepui: virgl_test_server printed:\n{}", server->output());
    const ExecSummary summary(events_file);
    if (!arguments.summary.empty())
        write_text_file(arguments.summary, summary.json());
    const ExecOutcome outcome{wait_status, summary.total(events::faults)};
    if (records)
        save_recording({log_file, gl_folder}, arguments, outcome);
    return outcome;
}

int run_exec(const ExecArguments& arguments) {
    const ExecTarget& target = find_exec_target(arguments.target);
    check_exec_arguments(target, arguments);
    const auto [wait_status, faults] = run_on_driver(target, arguments);
    if (faults != 0)
        fail(ErrorKind::Fault, "the GPU faulted in {} job{}", faults, faults == 1 ? "" : "s");
    if (WIFEXITED(wait_status))
        return WEXITSTATUS(wait_status);
    die_of(WTERMSIG(wait_status));
    // A container's first process survives that, and then exits as a shell would.
    return 128 + WTERMSIG(wait_status);
}

} // namespace

void add_exec_command(Command& program) {
    Command command = program.subcommand("exec", "Run a GL or Vulkan program on Mesa's driver, with a simulated GPU");
    const auto arguments = std::make_shared<ExecArguments>();
    command.option("--target", arguments->target, "One of: " + exec_target_names()).required().value_name("T");
    command.option("--compiler", arguments->compiler, "The driver's back end, by default the first of: tepui, mesa")
        .value_name("NAME");
    command.option("--summary", arguments->summary, "Write the counts of shaders, instructions and faults, as JSON")
        .value_name("FILE");
    command.option("--profile", arguments->profile, "Write a page that ranks the shaders and their lines by cycles")
        .value_name("OUT");
    command.option("--capture", arguments->capture, "Save the shaders in a new folder, for shader-db and explain")
        .value_name("DIR");
    command.option("--stress", arguments->stress, "Force tepui's rare paths: " + stress_mode_names())
        .value_name("NAME");
    command.words_after_dashes(arguments->command, "The program and its arguments follow the options, after --.");
    command.action([arguments] { return run_exec(*arguments); });
}

} // namespace tepui::tools

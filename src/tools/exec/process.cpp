#include "tools/exec/process.h"

#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/error.h"
#include "util/print.h"

namespace tepui::tools {
namespace {

constexpr int exit_not_executable = 126, exit_not_found = 127;

std::vector<char*> as_c_strings(std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (std::string& string : strings)
        pointers.push_back(string.data());
    pointers.push_back(nullptr);
    return pointers;
}

void detach_from_terminal(const std::string& log) {
    setpgid(0, 0);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(open(log.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDOUT_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
}

} // namespace

Variables inherited_variables() {
    Variables variables;
    for (char** entry = environ; *entry != nullptr; ++entry)
        if (const char* equals = std::strchr(*entry, '='))
            variables.emplace(std::string(*entry, equals - *entry), equals + 1);
    return variables;
}

HeldSignals::HeldSignals() {
    sigemptyset(&held_);
    for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
        sigaddset(&held_, number);
    sigprocmask(SIG_BLOCK, &held_, &earlier_mask_);
    // If SIGCHLD were ignored, the kernel would throw the child's status away.
    struct sigaction default_action {};
    sigaction(SIGCHLD, &default_action, &earlier_child_action_);
}

HeldSignals::~HeldSignals() {
    sigaction(SIGCHLD, &earlier_child_action_, nullptr);
    sigprocmask(SIG_SETMASK, &earlier_mask_, nullptr);
}

void HeldSignals::release_in_child() const {
    // Every tepui command ignores these two.
    std::signal(SIGPIPE, SIG_DFL);
    std::signal(SIGXFSZ, SIG_DFL);
    sigaction(SIGCHLD, &earlier_child_action_, nullptr);
    sigprocmask(SIG_SETMASK, &earlier_mask_, nullptr);
}

int HeldSignals::wait_for(pid_t child) const {
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info{};
        const int number = sigwaitinfo(&held_, &info);
        const bool is_from_keyboard = info.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
        if (number > 0 && number != SIGCHLD && !is_from_keyboard)
            kill(child, number);
    }
    return status;
}

pid_t start_process(const Launch& launch, const HeldSignals& signals) {
    std::vector<std::string> words = launch.command, settings;
    for (const auto& [name, value] : launch.variables)
        settings.push_back(fmt::format("{}={}", name, value));
    const std::vector<char*> arguments = as_c_strings(words), environment = as_c_strings(settings);

    const pid_t child = fork();
    if (child < 0)
        fail(ErrorKind::Limit, "cannot start {}: {}", words[0], std::strerror(errno));
    if (child > 0)
        return child;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!launch.log.empty())
        detach_from_terminal(launch.log);
    signals.release_in_child();
    execvpe(arguments[0], arguments.data(), environment.data());
    const int error_number = errno;
    print_to(stderr, "tepui: cannot run {}: {}\n", words[0], std::strerror(error_number));
    _exit(error_number == ENOENT ? exit_not_found : exit_not_executable);
}

void die_of(int signal_number) {
    // A core file of this process would overwrite the child's.
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    prctl(PR_SET_DUMPABLE, 0);
    std::signal(signal_number, SIG_DFL);
    std::raise(signal_number);
}

} // namespace tepui::tools

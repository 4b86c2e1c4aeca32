// Starts the outside program on a file in a scratch folder, and reads its verdict from what it prints.
#include "tools/fuzz/outside_runner.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <map>
#include <optional>

#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::fuzz {

namespace {

struct ScratchFolder {
    ScratchFolder() {
        if (mkdtemp(path.data()) == nullptr)
            fail(ErrorKind::InvalidInput, "cannot make {}: {}", path, std::strerror(errno));
    }
    ~ScratchFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(path, ignored);
    }

    std::string holding(const std::string& text) const {
        std::string file = path + "/program.shader_test";
        write_text_file(file, text);
        return file;
    }

    std::string path = std::filesystem::temp_directory_path() / "tepui-fuzz-XXXXXX";
};

// A program whose input and output are one socket.
class RunnerProcess {
public:
    explicit RunnerProcess(std::vector<const char*> words) {
        std::array<int, 2> ends{};
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
            fail(ErrorKind::InvalidInput, "cannot run {}: {}", words[0], std::strerror(errno));
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
            posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
        words.push_back(nullptr);
        const int error = posix_spawnp(&child_, words[0], &actions, nullptr, const_cast<char**>(words.data()), environ);
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        socket_ = ends[0];
        if (error != 0) {
            close(socket_);
            fail(ErrorKind::InvalidInput, "cannot run {}: {}", words[0], std::strerror(error));
        }
    }
    RunnerProcess(const RunnerProcess&) = delete;
    RunnerProcess& operator=(const RunnerProcess&) = delete;
    ~RunnerProcess() {
        close(socket_);
        waitpid(child_, nullptr, 0);
    }

    void tell(const std::string& line) const { send(socket_, line.data(), line.size(), MSG_NOSIGNAL); }

    // Ends it if it prints nothing for that long.
    bool answers_within(double seconds) const {
        pollfd wanted{.fd = socket_, .events = POLLIN, .revents = 0};
        const bool answers = poll(&wanted, 1, int(std::min(seconds, 1e6) * 1000)) != 0;
        if (!answers)
            kill(child_, SIGKILL);
        return answers;
    }

    // What it prints up to a zero byte, which is included, or else until it ends.
    std::string answer() const {
        std::string output;
        std::array<char, 4096> chunk{};
        for (ssize_t size = 1; size > 0 && output.find('\0') == std::string::npos;) {
            size = read(socket_, chunk.data(), chunk.size());
            output.append(chunk.data(), size_t(std::max<ssize_t>(size, 0)));
        }
        return output;
    }

private:
    pid_t child_ = 0;
    int socket_ = -1;
};

shader_test::RunResult verdict_in(const std::string& output) {
    if (output.find(R"("result": "pass")") != std::string::npos)
        return {};
    if (output.find("Observed:") != std::string::npos) {
        const size_t start = std::min(output.find(checksum_mark), output.size());
        const std::string checksum = output.substr(start, output.find(')', start) + 1 - start);
        return {shader_test::Outcome::Fail, "the outside runner has another result" + checksum};
    }
    return {shader_test::Outcome::Skip, "the outside runner gave no result: " + output.substr(0, output.find('\n'))};
}

} // namespace

shader_test::RunResult run_outside(const std::string& program, const std::string& text) {
    const ScratchFolder folder;
    return verdict_in(RunnerProcess({program.c_str(), folder.holding(text).c_str(), "-auto", "-fbo"}).answer());
}

shader_test::RunResult run_with_compiler(const std::string& program, const std::string& compiler, double seconds,
                                         const std::string& text) {
    static std::map<std::string, std::optional<RunnerProcess>> runners;
    std::optional<RunnerProcess>& runner = runners[compiler];
    if (!runner) {
        setenv("TEPUI_COMPILER", compiler.c_str(), 1);
        setenv("TEPUI_VALIDATE", "1", 0);
        runner.emplace(std::vector{program.c_str(), "-"});
    }
    const ScratchFolder folder;
    runner->tell(folder.holding(text) + '\n');
    if (!runner->answers_within(seconds)) {
        runner.reset();
        return {compiler == "tepui" ? shader_test::Outcome::Fail : shader_test::Outcome::Skip,
                "the outside runner gave no result: it took too long"};
    }
    const std::string output = runner->answer();
    const bool has_died = output.find('\0') == std::string::npos;
    if (has_died)
        runner.reset();
    for (const std::string_view line : split(output, '\n'))
        if (line.starts_with("tepui: "))
            return {shader_test::Outcome::Fail, std::string(line)};
    if (has_died)
        return {shader_test::Outcome::Fail, "the outside runner died: " + output};
    return verdict_in(output);
}

} // namespace tepui::fuzz

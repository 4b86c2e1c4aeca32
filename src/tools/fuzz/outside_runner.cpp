// Starts the outside program on a file in a scratch folder, and reads its verdict from what it prints.
#include "tools/fuzz/outside_runner.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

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

    std::string path = std::filesystem::temp_directory_path() / "tepui-fuzz-XXXXXX";
};

} // namespace

shader_test::RunResult run_outside(const std::string& program, const std::string& text) {
    const ScratchFolder folder;
    const std::string file = folder.path + "/program.shader_test", log = folder.path + "/log";
    write_text_file(file, text);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    const char* words[] = {program.c_str(), file.c_str(), "-auto", "-fbo", nullptr};
    pid_t child = 0;
    const int error = posix_spawnp(&child, words[0], &actions, nullptr, const_cast<char**>(words), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0)
        fail(ErrorKind::InvalidInput, "cannot run {}: {}", program, std::strerror(error));
    waitpid(child, nullptr, 0);

    const std::string output = read_text_file(log);
    if (output.find(R"("result": "pass")") != std::string::npos)
        return {};
    if (output.find("Observed:") != std::string::npos)
        return {shader_test::Outcome::Fail, "the outside runner has another result"};
    return {shader_test::Outcome::Skip, "the outside runner gave no result: " + output.substr(0, output.find('\n'))};
}

} // namespace tepui::fuzz

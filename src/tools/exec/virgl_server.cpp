#include "tools/exec/virgl_server.h"

#include <chrono>
#include <fstream>
#include <iterator>
#include <thread>

#include <sys/wait.h>

#include "util/error.h"
#include "util/socket.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

// The socket's file appears a moment before the server listens, and a trial connection would make it start a renderer.
// So this asks the kernel, whose list marks a listening socket with one flag.
bool is_listening(const std::string& socket) {
    std::ifstream list("/proc/net/unix");
    if (!list)
        return std::filesystem::exists(socket);
    for (std::string line; std::getline(list, line);)
        if (line.ends_with(' ' + socket) && line.find(" 00010000 ") != std::string::npos)
            return true;
    return false;
}

// The server forks for each client.
void stop_process_group(pid_t leader) {
    kill(-leader, SIGKILL);
    kill_and_wait(leader);
}

} // namespace

VirglServer::VirglServer(Variables variables, const RunFolder& folder, const HeldSignals& signals)
    : socket_(folder.file("virgl")), log_(folder.file("virgl.log")) {
    using namespace std::chrono_literals;
    // These are meant for the program's driver. On the server they would change what the host is said to offer.
    std::erase_if(variables, [](const auto& entry) {
        return entry.first.starts_with("MESA_") || entry.first.starts_with("GALLIUM_") ||
               entry.first.starts_with("__EGL_");
    });
    variables["LIBGL_ALWAYS_SOFTWARE"] = "1";
    variables["GALLIUM_DRIVER"] = "llvmpipe";
    process_ = start_process(
        {{"virgl_test_server", "--use-egl-surfaceless", "--socket-path=" + socket_}, variables, log_}, signals);

    const auto deadline = std::chrono::steady_clock::now() + 60s;
    while (!is_listening(socket_)) {
        siginfo_t ended{};
        waitid(P_PID, process_, &ended, WEXITED | WNOHANG | WNOWAIT);
        if (ended.si_pid != 0 || std::chrono::steady_clock::now() > deadline) {
            stop_process_group(process_);
            fail(ErrorKind::InvalidInput, "virgl_test_server, of Debian's package virgl-server, did not start:\n{}",
                 trim(output()));
        }
        std::this_thread::sleep_for(2ms);
    }
}

VirglServer::~VirglServer() {
    stop_process_group(process_);
}

std::string VirglServer::output() const {
    std::ifstream log(log_);
    return {std::istreambuf_iterator<char>(log), {}};
}

} // namespace tepui::tools

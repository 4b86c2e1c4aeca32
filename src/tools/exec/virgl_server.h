// virglrenderer's test server, which stands where a virtual machine's host would. It takes virgl's commands and TGSI on
// a socket, and draws with the system's own llvmpipe.
#pragma once

#include "tools/exec/environment.h"

namespace tepui::tools {

class VirglServer {
public:
    // Returns once the server listens. `variables` must not yet lead to tepui's build of Mesa.
    VirglServer(Variables variables, const RunFolder& folder, const HeldSignals& signals);
    VirglServer(const VirglServer&) = delete;
    ~VirglServer();

    const std::string& socket() const { return socket_; }
    // What the server has printed, such as its reasons for refusing a shader.
    std::string output() const;

private:
    std::string socket_, log_;
    pid_t process_;
};

} // namespace tepui::tools

// Starting the programs of `tepui exec`, and standing in for one until it ends.
#pragma once

#include <csignal>
#include <map>
#include <string>
#include <vector>

#include <sys/types.h>

namespace tepui::tools {

using Variables = std::map<std::string, std::string>;

Variables inherited_variables();

// While it lives, the signals that would end this process wait to be passed on, so that it can still clean up.
class HeldSignals {
public:
    HeldSignals();
    HeldSignals(const HeldSignals&) = delete;
    ~HeldSignals();

    // Gives a new child the signal state with which this process was started.
    void release_in_child() const;
    // Returns the child's wait status. Meanwhile each signal that another process sends is sent on to the child. One
    // from the terminal is not, since the child gets that too.
    int wait_for(pid_t child) const;

private:
    sigset_t held_{}, earlier_mask_{};
    struct sigaction earlier_child_action_ {};
};

struct Launch {
    std::vector<std::string> command;
    Variables variables;
    // If not empty, the child is a server: it prints to this file, and leads a process group out of the terminal's
    // reach.
    std::string log;
};

// Looks the command up in PATH. The child is killed if this process dies. One that cannot start says why, and exits as
// under a shell: with 127 if it was not found, and otherwise with 126.
pid_t start_process(const Launch& launch, const HeldSignals& signals);

// Ends this process with the signal that ended a child, so that a test runner sees a crash as a crash.
void die_of(int signal_number);

} // namespace tepui::tools

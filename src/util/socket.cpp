// A signal may cut any of these system calls short, so each is repeated until it is done. A send to a peer that has
// gone returns false and raises no SIGPIPE.
#include "util/socket.h"

#include <cerrno>
#include <csignal>

#include <sys/socket.h>
#include <sys/wait.h>

namespace tepui {
namespace {

// Repeats transfer(offset, bytes left) until all the bytes have passed.
bool transfer_all(size_t size, auto transfer) {
    for (size_t at = 0; at < size;) {
        const ssize_t count = transfer(at, size - at);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        at += count < 0 ? 0 : count;
    }
    return true;
}

} // namespace

bool send_bytes(int socket, const void* data, size_t size) {
    return transfer_all(size, [&](size_t at, size_t left) {
        return send(socket, static_cast<const char*>(data) + at, left, MSG_NOSIGNAL);
    });
}

bool receive_bytes(int socket, void* data, size_t size) {
    return transfer_all(size,
                        [&](size_t at, size_t left) { return recv(socket, static_cast<char*>(data) + at, left, 0); });
}

int kill_and_wait(pid_t child) {
    int status = 0;
    kill(child, SIGKILL);
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
}

} // namespace tepui

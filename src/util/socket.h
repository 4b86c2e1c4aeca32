// Talking to a forked child over a stream socket. The worker pool and glslang's process both do so.
#pragma once

#include <cstddef>

#include <sys/types.h>

namespace tepui {

// Each passes all `size` bytes, whatever signals interrupt it, and returns false if the other side has gone.
bool send_bytes(int socket, const void* data, size_t size);
bool receive_bytes(int socket, void* data, size_t size);

// A message is its length and then its bytes. `Bytes` is a string, a vector of bytes or, to send, a span.
template <typename Bytes>
bool send_message(int socket, const Bytes& message) {
    const size_t size = message.size();
    return send_bytes(socket, &size, sizeof size) && send_bytes(socket, message.data(), size);
}

template <typename Bytes>
bool receive_message(int socket, Bytes& message) {
    size_t size = 0;
    if (!receive_bytes(socket, &size, sizeof size))
        return false;
    message.resize(size);
    return receive_bytes(socket, message.data(), size);
}

// Kills a child and returns its wait status. One that has closed its socket is already dying, and keeps its own status.
int kill_and_wait(pid_t child);

} // namespace tepui

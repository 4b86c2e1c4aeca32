// The file descriptors that a DRM driver hands out, each played by a real file that carries its kind in its mode bits.
//
// No table lists them, so none goes stale. A descriptor keeps its kind through dup2(), fork(), exec() and sockets, and
// telling the kind takes one fstat() and no lock, which matters because every close(), fcntl() and mmap() may ask.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace tepui::shim {

enum class FileKind : uint8_t {
    // The reading end of a pipe, whose writing end can tell when the last copy of the descriptor has been closed.
    RenderNode,
    // The rest are memory files.
    DmaBuffer,
    SyncFile,
    SyncObject,
    // A node of one of the host's own GPUs.
    RealNode,
    Other,
};

struct FileStatus {
    FileKind kind = FileKind::Other;
    uint64_t inode = 0;
    uint64_t size = 0;
};

FileStatus status_of(int descriptor);
// The same, but any other kind is refused. `name` says what was expected.
FileStatus expect_file(int descriptor, FileKind kind, const char* name);

// Closes its descriptor when it goes.
class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor();

    explicit operator bool() const { return number_ >= 0; }
    int get() const { return number_; }
    int release() { return std::exchange(number_, -1); }

private:
    int number_ = -1;
};

Descriptor duplicate(int descriptor, bool close_on_exec = true);
// A zeroed memory file. Unless its kind is Other its size is sealed, so that no holder can cut a mapping short.
Descriptor make_memory_file(FileKind kind, uint64_t size);
// As mmap(), but a failure is a refusal.
void* map_file(void* address, size_t length, int protection, int flags, int file, uint64_t offset);

// Puts a new render node in place of an open descriptor. Leaves it alone if the process is out of descriptors.
void replace_with_render_node(int descriptor) noexcept;

// Tells when every copy of one render node's descriptor, in every process, has been closed.
class CloseWatch {
public:
    explicit CloseWatch(int node);
    bool is_closed() const;

private:
    Descriptor writing_end_;
};

} // namespace tepui::shim

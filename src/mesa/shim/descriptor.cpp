#include "mesa/shim/descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "mesa/shim/hooks.h"
#include "mesa/shim/request.h"

namespace tepui::shim {
namespace {

constexpr unsigned drm_major = 226;

// Nothing else gives a pipe or a nameless file the sticky bit, and a right for the group to execute but not to read.
constexpr mode_t marked_mode = S_ISVTX | S_IRUSR | S_IWUSR | S_IXGRP;
constexpr mode_t kind_bits = S_IRWXO;

mode_t mode_of(FileKind kind) {
    return marked_mode | static_cast<mode_t>(kind);
}

FileKind kind_of(const struct stat64& status) {
    if (S_ISCHR(status.st_mode) && major(status.st_rdev) == drm_major)
        return FileKind::RealNode;
    if (status.st_mode == (S_IFIFO | mode_of(FileKind::RenderNode)))
        return FileKind::RenderNode;
    if ((status.st_mode & ~kind_bits) == (S_IFREG | marked_mode) && status.st_nlink == 0)
        for (const FileKind kind : {FileKind::DmaBuffer, FileKind::SyncFile, FileKind::SyncObject})
            if ((status.st_mode & kind_bits) == static_cast<mode_t>(kind))
                return kind;
    return FileKind::Other;
}

} // namespace

FileStatus status_of(int descriptor) {
    struct stat64 status {};
    if (tepui_shim_host_fstat(descriptor, &status) != 0)
        return {};
    return {kind_of(status), status.st_ino, static_cast<uint64_t>(status.st_size)};
}

FileStatus expect_file(int descriptor, FileKind kind, const char* name) {
    const FileStatus status = status_of(descriptor);
    if (status.kind != kind)
        refuse(EINVAL, "descriptor {} is not a {} of the simulated GPU", descriptor, name);
    return status;
}

Descriptor::~Descriptor() {
    if (number_ >= 0)
        close(number_);
}

Descriptor duplicate(int descriptor, bool close_on_exec) {
    return Descriptor(checked(fcntl(descriptor, close_on_exec ? F_DUPFD_CLOEXEC : F_DUPFD, 0), "fcntl"));
}

Descriptor make_memory_file(FileKind kind, uint64_t size) {
    Descriptor file(checked(memfd_create("tepui", MFD_CLOEXEC | MFD_ALLOW_SEALING), "memfd_create"));
    checked(ftruncate(file.get(), size), "ftruncate");
    if (kind != FileKind::Other) {
        checked(fchmod(file.get(), mode_of(kind)), "fchmod");
        checked(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL), "fcntl");
    }
    return file;
}

void* map_file(void* address, size_t length, int protection, int flags, int file, uint64_t offset) {
    void* mapped = mmap(address, length, protection, flags, file, offset);
    checked(mapped == MAP_FAILED ? -1 : 0, "mmap");
    return mapped;
}

void replace_with_render_node(int descriptor) noexcept {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    const Descriptor reading_end(ends[0]), writing_end(ends[1]);
    if (fchmod(reading_end.get(), mode_of(FileKind::RenderNode)) == 0)
        dup3(reading_end.get(), descriptor, O_CLOEXEC);
}

// Opening a pipe through /proc gives whichever end is asked for. Without /proc, a node never counts as closed.
CloseWatch::CloseWatch(int node)
    : writing_end_(open(fmt::format("/proc/self/fd/{}", node).c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)) {}

bool CloseWatch::is_closed() const {
    pollfd entry{writing_end_.get(), 0, 0};
    return poll(&entry, 1, 0) == 1 && (entry.revents & POLLERR) != 0;
}

} // namespace tepui::shim

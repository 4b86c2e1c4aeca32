// An open render node, and the ioctls that most tests need.
#pragma once

#include <cerrno>
#include <cstdlib>
#include <functional>

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "drm-uapi/v3d_drm.h"

namespace tepui::shim::testing {

inline constexpr const char* node_path = "/dev/dri/renderD128";

// 0, or errno.
template <typename Arguments>
int call(int descriptor, unsigned long request, Arguments&& arguments) {
    return ioctl(descriptor, request, &arguments) == 0 ? 0 : errno;
}

template <typename T>
uint64_t address_of(const T& object) {
    return reinterpret_cast<uintptr_t>(&object);
}

// Whether the function returns true in a child of fork().
inline bool holds_in_child(const std::function<bool()>& check) {
    const pid_t child = fork();
    if (child == 0)
        _exit(check() ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
}

class Node : public ::testing::Test {
protected:
    ~Node() override { close(node); }

    drm_v3d_create_bo create(uint32_t size = 4096) const {
        drm_v3d_create_bo buffer{.size = size};
        EXPECT_EQ(call(node, DRM_IOCTL_V3D_CREATE_BO, buffer), 0);
        return buffer;
    }

    uint32_t* map(uint32_t handle, size_t size = 4096) const {
        drm_v3d_mmap_bo place{.handle = handle};
        EXPECT_EQ(call(node, DRM_IOCTL_V3D_MMAP_BO, place), 0);
        return static_cast<uint32_t*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, node, place.offset));
    }

    uint32_t create_sync(uint32_t flags = 0) const {
        drm_syncobj_create sync{.flags = flags};
        EXPECT_EQ(call(node, DRM_IOCTL_SYNCOBJ_CREATE, sync), 0);
        return sync.handle;
    }

    int wait_for(uint32_t sync, int64_t deadline = 0) const {
        return call(node, DRM_IOCTL_SYNCOBJ_WAIT,
                    drm_syncobj_wait{address_of(sync), deadline, 1, DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT});
    }

    int node = open(node_path, O_RDWR | O_CLOEXEC);
};

} // namespace tepui::shim::testing

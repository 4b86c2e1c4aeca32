// How programs find the render node, and what it makes of wrong requests.
#include <random>

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "mesa/shim/tests/node_fixture.h"

extern "C" int __xstat(int version, const char* path, struct stat* status);

namespace tepui::shim::testing {
namespace {

// This has to come before the shim's own start.
[[gnu::constructor(101)]] void choose_target() {
    setenv("TEPUI_TARGET", "v3d71", 1);
}

uint64_t parameter(int descriptor, uint32_t which) {
    drm_v3d_get_param arguments{.param = which};
    EXPECT_EQ(call(descriptor, DRM_IOCTL_V3D_GET_PARAM, arguments), 0);
    return arguments.value;
}

TEST_F(Node, IsThePiFives) {
    EXPECT_EQ(parameter(node, DRM_V3D_PARAM_V3D_CORE0_IDENT0), 0x07443356U);
    EXPECT_EQ(parameter(node, DRM_V3D_PARAM_V3D_CORE0_IDENT1), 0x80000441U);
    EXPECT_EQ(parameter(node, DRM_V3D_PARAM_V3D_HUB_IDENT3), 0x700U);
}

TEST_F(Node, IsACharacterDeviceToEveryKindOfStat) {
    struct stat by_descriptor {
    }, by_folder{}, by_old_call{};
    struct statx extended {};
    ASSERT_EQ(fstat(node, &by_descriptor), 0);
    ASSERT_EQ(fstatat(AT_FDCWD, node_path, &by_folder, 0), 0);
    ASSERT_EQ(__xstat(1, node_path, &by_old_call), 0);
    for (const struct stat& status : {by_descriptor, by_folder, by_old_call}) {
        EXPECT_TRUE(S_ISCHR(status.st_mode));
        EXPECT_EQ(status.st_rdev, makedev(226, 128));
    }
    ASSERT_EQ(statx(node, "", AT_EMPTY_PATH, STATX_TYPE, &extended), 0);
    EXPECT_EQ(extended.stx_rdev_minor, 128U);
}

TEST_F(Node, HidesTheOthers) {
    for (const char* path : {"/dev/dri/card0", "/dev/dri/renderD129"}) {
        EXPECT_EQ(openat(AT_FDCWD, path, O_RDWR), -1);
        EXPECT_EQ(errno, ENOENT);
    }
}

TEST_F(Node, SharesHandlesWithItsCopiesOnly) {
    const drm_v3d_get_bo_offset request{.handle = create().handle};
    const int other = openat(AT_FDCWD, node_path, O_RDWR);
    EXPECT_EQ(call(other, DRM_IOCTL_V3D_GET_BO_OFFSET, drm_v3d_get_bo_offset(request)), ENOENT);
    ASSERT_EQ(dup2(node, other), other);
    EXPECT_EQ(call(other, DRM_IOCTL_V3D_GET_BO_OFFSET, drm_v3d_get_bo_offset(request)), 0);
    // A number that has been given to another file is no longer the GPU's.
    const int null = open("/dev/null", O_RDWR);
    ASSERT_EQ(dup2(null, other), other);
    EXPECT_EQ(call(other, DRM_IOCTL_V3D_GET_BO_OFFSET, drm_v3d_get_bo_offset(request)), ENOTTY);
    close(null);
    close(other);
}

TEST_F(Node, RefusesWrongArgumentsThroughErrno) {
    EXPECT_EQ(ioctl(node, DRM_IOCTL_V3D_CREATE_BO, nullptr), -1);
    EXPECT_EQ(errno, EFAULT);
    EXPECT_EQ(call(node, DRM_IOCTL_V3D_CREATE_BO, drm_v3d_create_bo{.size = 0}), EINVAL);
    EXPECT_EQ(call(node, DRM_IOCTL_V3D_CREATE_BO, drm_v3d_create_bo{.size = 1, .flags = 1}), EINVAL);
    EXPECT_EQ(call(node, DRM_IOCTL_V3D_CREATE_BO, drm_v3d_create_bo{.size = 0xffffffff}), ENOMEM);
    EXPECT_EQ(call(node, DRM_IOCTL_V3D_GET_PARAM, drm_v3d_get_param{.param = 1000}), EINVAL);
    EXPECT_EQ(call(node, DRM_IOCTL_GEM_CLOSE, drm_gem_close{.handle = 77}), EINVAL);
    EXPECT_EQ(call(node, DRM_IOCTL_MODE_CREATE_DUMB, drm_mode_create_dumb{}), EACCES);
    EXPECT_EQ(call(node, DRM_IOCTL_PRIME_FD_TO_HANDLE, drm_prime_handle{.fd = STDERR_FILENO}), EINVAL);
    EXPECT_EQ(call(node, DRM_IOCTL_V3D_SUBMIT_CL, drm_v3d_submit_cl{.bo_handles = 8, .bo_handle_count = 1}), EFAULT);
}

TEST_F(Node, RefusesExtensionsThatRunInACircle) {
    drm_v3d_multi_sync extension{.base = {.id = DRM_V3D_EXT_ID_MULTI_SYNC}};
    extension.base.next = address_of(extension);
    EXPECT_EQ(call(node, DRM_IOCTL_V3D_SUBMIT_TFU,
                   drm_v3d_submit_tfu{.flags = DRM_V3D_SUBMIT_EXTENSION, .extensions = address_of(extension)}),
              EINVAL);
}

TEST_F(Node, FailsAFaultingJobButSignalsItsFence) {
    const drm_v3d_create_bo list = create();
    *map(list.handle) = 0xff;
    const uint32_t done = create_sync();
    ::testing::internal::CaptureStderr();
    EXPECT_EQ(call(node, DRM_IOCTL_V3D_SUBMIT_CL,
                   drm_v3d_submit_cl{.rcl_start = list.offset,
                                     .rcl_end = list.offset + 1,
                                     .out_sync = done,
                                     .bo_handles = address_of(list.handle),
                                     .bo_handle_count = 1}),
              EIO);
    EXPECT_TRUE(::testing::internal::GetCapturedStderr().starts_with("tepui: GPU fault in a control-list job: "));
    EXPECT_EQ(wait_for(done), 0);
}

// The words are small numbers, which make valid handles and counts, pointers to more such words, and noise.
TEST_F(Node, SurvivesRandomRequests) {
    EXPECT_TRUE(holds_in_child([this] {
        create();
        create_sync(DRM_SYNCOBJ_CREATE_SIGNALED);
        std::mt19937 random(1);
        static uint64_t words[64];
        unsigned accepted = 0, refused = 0;
        for (unsigned round = 0; round < 20000; ++round) {
            for (uint64_t& word : words) {
                const uint64_t small = random() % 3, kind = random() % 8;
                word = kind < 3    ? 0
                       : kind < 6  ? small | uint64_t{random() % 3} << 32
                       : kind == 6 ? address_of(words[random() % 32])
                                   : random();
            }
            const unsigned number = random() % 2 == 0 ? DRM_COMMAND_BASE + random() % 14 : random() % 256;
            // A wait may rightly take for ever.
            if (number != _IOC_NR(DRM_IOCTL_SYNCOBJ_WAIT))
                ++(call(node, _IOC(random() % 4, DRM_IOCTL_BASE, number, random() % 128), words) == 0 ? accepted
                                                                                                      : refused);
        }
        return accepted > 100 && refused > 100;
    }));
}

} // namespace
} // namespace tepui::shim::testing

// The ioctls of msm, on a render node of the shim that is linked into this program.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "drm-uapi/msm_drm.h"

namespace tepui::shim {
namespace {

// Before the first call that the shim intercepts, which may come from the test framework.
[[gnu::constructor(101)]] void choose_adreno() {
    setenv("TEPUI_TARGET", "a630", 1);
}

class MsmNode : public ::testing::Test {
protected:
    static constexpr uint64_t chosen = uint64_t{3} << 32;
    // CP_MEM_WRITE with three words.
    static constexpr uint32_t write_header = 0x703d8003;

    ~MsmNode() override { close(node); }

    // 0, or errno.
    int call(unsigned long request, auto&& arguments) const {
        return ioctl(node, request, &arguments) == 0 ? 0 : errno;
    }

    uint32_t create(uint32_t flags = MSM_BO_WC) const {
        drm_msm_gem_new buffer{.size = 100, .flags = flags};
        EXPECT_EQ(call(DRM_IOCTL_MSM_GEM_NEW, buffer), 0);
        return buffer.handle;
    }
    uint64_t info(uint32_t handle, uint32_t which) const {
        drm_msm_gem_info arguments{.handle = handle, .info = which};
        EXPECT_EQ(call(DRM_IOCTL_MSM_GEM_INFO, arguments), 0);
        return arguments.value;
    }
    int place(uint32_t handle, uint64_t address) const {
        return call(DRM_IOCTL_MSM_GEM_INFO, drm_msm_gem_info{handle, MSM_INFO_SET_IOVA, address});
    }
    uint32_t* map(uint32_t handle) const {
        const auto offset = off_t(info(handle, MSM_INFO_GET_OFFSET));
        return static_cast<uint32_t*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, node, offset));
    }
    uint64_t faults() const {
        drm_msm_param arguments{MSM_PIPE_3D0, MSM_PARAM_FAULTS};
        EXPECT_EQ(call(DRM_IOCTL_MSM_GET_PARAM, arguments), 0);
        return arguments.value;
    }

    // Submits a stream that stores 7 at the address.
    int store_at(uint64_t address, drm_msm_gem_submit& submit) const {
        const drm_msm_gem_submit_bo buffer{MSM_SUBMIT_BO_READ, create()};
        std::ranges::copy(std::array{write_header, uint32_t(address), uint32_t(address >> 32), 7U}, map(buffer.handle));
        const drm_msm_gem_submit_cmd command{.type = MSM_SUBMIT_CMD_BUF, .size = 16};
        submit.flags |= MSM_PIPE_3D0;
        submit.nr_bos = submit.nr_cmds = 1;
        submit.bos = reinterpret_cast<uintptr_t>(&buffer);
        submit.cmds = reinterpret_cast<uintptr_t>(&command);
        return call(DRM_IOCTL_MSM_GEM_SUBMIT, submit);
    }

    int node = open("/dev/dri/renderD128", O_RDWR | O_CLOEXEC);
};

TEST_F(MsmNode, GivesEachAddressToOneBuffer) {
    const uint32_t first = create(), second = create();
    EXPECT_EQ(place(first, chosen), 0);
    EXPECT_EQ(info(first, MSM_INFO_GET_IOVA), chosen);
    EXPECT_EQ(place(first, chosen + 4096), EBUSY);
    EXPECT_EQ(place(second, chosen), ENOSPC);
    EXPECT_EQ(place(second, 4096), ENOSPC);
    EXPECT_EQ(call(DRM_IOCTL_GEM_CLOSE, drm_gem_close{first}), 0);
    EXPECT_EQ(place(second, chosen), 0);
}

TEST_F(MsmNode, ASubmitRunsAndSignalsItsFences) {
    const uint32_t target = create();
    drm_syncobj_create sync{};
    ASSERT_EQ(call(DRM_IOCTL_SYNCOBJ_CREATE, sync), 0);
    const drm_msm_gem_submit_syncobj signal{.handle = sync.handle};
    drm_msm_gem_submit submit{.flags = MSM_SUBMIT_FENCE_FD_OUT | MSM_SUBMIT_SYNCOBJ_OUT,
                              .fence_fd = -1,
                              .out_syncobjs = reinterpret_cast<uintptr_t>(&signal),
                              .nr_out_syncobjs = 1,
                              .syncobj_stride = sizeof signal};
    ASSERT_EQ(store_at(info(target, MSM_INFO_GET_IOVA), submit), 0);
    EXPECT_EQ(*map(target), 7U);
    EXPECT_EQ(close(submit.fence_fd), 0);
    EXPECT_EQ(call(DRM_IOCTL_SYNCOBJ_WAIT, drm_syncobj_wait{reinterpret_cast<uintptr_t>(&sync.handle), 0, 1}), 0);
    EXPECT_EQ(call(DRM_IOCTL_MSM_WAIT_FENCE, drm_msm_wait_fence{submit.fence}), 0);
    EXPECT_EQ(call(DRM_IOCTL_MSM_WAIT_FENCE, drm_msm_wait_fence{submit.fence + 1}), EINVAL);
    EXPECT_EQ(faults(), 0U);
}

TEST_F(MsmNode, AFaultRaisesTheCountAndABadRequestDoesNot) {
    const uint32_t target = create(MSM_BO_WC | MSM_BO_GPU_READONLY);
    drm_msm_gem_submit submit{};
    EXPECT_EQ(store_at(info(target, MSM_INFO_GET_IOVA), submit), 0);
    EXPECT_EQ(*map(target), 0U);
    EXPECT_EQ(faults(), 1U);
    submit.queueid = 9;
    EXPECT_EQ(store_at(0, submit), ENOENT);
    EXPECT_EQ(faults(), 1U);
}

} // namespace
} // namespace tepui::shim

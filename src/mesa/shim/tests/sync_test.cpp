// Sync objects and sync files.
#include <thread>

#include <poll.h>

#include "drm-uapi/sync_file.h"
#include "mesa/shim/tests/node_fixture.h"

namespace tepui::shim::testing {
namespace {

class Syncs : public Node {
protected:
    int change(unsigned long request, uint32_t sync) const {
        return call(node, request, drm_syncobj_array{address_of(sync), 1});
    }
};

TEST_F(Syncs, HoldAFenceFromSignalToReset) {
    const uint32_t sync = create_sync();
    EXPECT_EQ(wait_for(sync), ETIME);
    EXPECT_EQ(call(node, DRM_IOCTL_SYNCOBJ_WAIT, drm_syncobj_wait{address_of(sync), INT64_MAX, 1}), EINVAL);
    EXPECT_EQ(change(DRM_IOCTL_SYNCOBJ_SIGNAL, sync), 0);
    EXPECT_EQ(wait_for(sync), 0);
    EXPECT_EQ(change(DRM_IOCTL_SYNCOBJ_RESET, sync), 0);
    EXPECT_EQ(wait_for(sync), ETIME);
    EXPECT_EQ(wait_for(sync + 1), ENOENT);
}

TEST_F(Syncs, AreAwaitedAllOrAny) {
    const uint32_t both[] = {create_sync(), create_sync(DRM_SYNCOBJ_CREATE_SIGNALED)};
    drm_syncobj_wait wait{address_of(both), 0, 2, DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT};
    EXPECT_EQ(call(node, DRM_IOCTL_SYNCOBJ_WAIT, wait), 0);
    EXPECT_EQ(wait.first_signaled, 1U);
    wait.flags |= DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL;
    EXPECT_EQ(call(node, DRM_IOCTL_SYNCOBJ_WAIT, wait), ETIME);
}

TEST_F(Syncs, WakeAnotherThread) {
    const uint32_t sync = create_sync();
    std::thread waiter([&] { EXPECT_EQ(wait_for(sync, INT64_MAX), 0); });
    EXPECT_EQ(change(DRM_IOCTL_SYNCOBJ_SIGNAL, sync), 0);
    waiter.join();
}

TEST_F(Syncs, ReachAnotherProcess) {
    drm_syncobj_handle exported{.handle = create_sync()};
    ASSERT_EQ(call(node, DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, exported), 0);
    EXPECT_TRUE(holds_in_child([&] {
        node = open(node_path, O_RDWR);
        drm_syncobj_handle imported{.fd = exported.fd};
        return call(node, DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE, imported) == 0 && wait_for(imported.handle) == ETIME &&
               change(DRM_IOCTL_SYNCOBJ_SIGNAL, imported.handle) == 0;
    }));
    EXPECT_EQ(wait_for(exported.handle), 0);
    close(exported.fd);
}

TEST_F(Syncs, PassFencesThroughSyncFiles) {
    drm_syncobj_handle exported{create_sync(), DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE};
    EXPECT_EQ(call(node, DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, exported), EINVAL);
    change(DRM_IOCTL_SYNCOBJ_SIGNAL, exported.handle);
    ASSERT_EQ(call(node, DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, exported), 0);

    sync_merge_data merged{.fd2 = exported.fd};
    ASSERT_EQ(call(exported.fd, SYNC_IOC_MERGE, merged), 0);
    pollfd ready{merged.fence, POLLIN};
    EXPECT_EQ(poll(&ready, 1, 0), 1);
    sync_file_info info{};
    EXPECT_EQ(call(merged.fence, SYNC_IOC_FILE_INFO, info), 0);
    EXPECT_EQ(info.status, 1);

    drm_syncobj_handle imported{create_sync(), DRM_SYNCOBJ_FD_TO_HANDLE_FLAGS_IMPORT_SYNC_FILE, merged.fence};
    EXPECT_EQ(call(node, DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE, imported), 0);
    EXPECT_EQ(wait_for(imported.handle), 0);
    close(exported.fd);
    close(merged.fence);
}

TEST_F(Syncs, AreNotAwaitedForEverAfterAFault) {
    const uint32_t of_later_job = create_sync();
    EXPECT_EQ(call(node, DRM_IOCTL_V3D_SUBMIT_CSD, drm_v3d_submit_csd{}), EINVAL);
    EXPECT_EQ(wait_for(of_later_job, INT64_MAX), ECANCELED);
    EXPECT_EQ(wait_for(create_sync()), ETIME);
}

TEST_F(Syncs, MustHoldAFenceForAJobToWaitOn) {
    EXPECT_EQ(call(node, DRM_IOCTL_V3D_SUBMIT_TFU, drm_v3d_submit_tfu{.in_sync = create_sync()}), EINVAL);
}

} // namespace
} // namespace tepui::shim::testing

// Buffer objects, within a process and between processes.
#include <sys/resource.h>

#include "drm-uapi/dma-buf.h"
#include "mesa/shim/tests/node_fixture.h"

namespace tepui::shim::testing {
namespace {

class Buffers : public Node {
protected:
    int export_buffer(uint32_t handle) const {
        drm_prime_handle arguments{.handle = handle, .flags = DRM_CLOEXEC | DRM_RDWR};
        EXPECT_EQ(call(node, DRM_IOCTL_PRIME_HANDLE_TO_FD, arguments), 0);
        return arguments.fd;
    }
    uint32_t import_buffer(int file) const {
        drm_prime_handle arguments{.fd = file};
        EXPECT_EQ(call(node, DRM_IOCTL_PRIME_FD_TO_HANDLE, arguments), 0);
        return arguments.handle;
    }
    void destroy(uint32_t handle) const { EXPECT_EQ(call(node, DRM_IOCTL_GEM_CLOSE, drm_gem_close{handle}), 0); }
};

TEST_F(Buffers, StartClearedWithAGapBetween) {
    const drm_v3d_create_bo first = create(5000), second = create();
    EXPECT_NE(first.offset, 0U);
    EXPECT_TRUE(second.offset > first.offset + 8192 || first.offset > second.offset + 4096);
    *map(first.handle) = 7;
    destroy(first.handle);
    EXPECT_EQ(*map(create(5000).handle), 0U);
}

TEST_F(Buffers, CannotBeMappedPastTheirEnd) {
    EXPECT_EQ(map(create().handle, 1 << 20), MAP_FAILED);
    EXPECT_EQ(errno, EINVAL);
}

TEST_F(Buffers, OutnumberDescriptors) {
    EXPECT_TRUE(holds_in_child([this] {
        const rlimit few{64, 64};
        setrlimit(RLIMIT_NOFILE, &few);
        for (unsigned count = 0; count < 2000; ++count)
            if (map(create().handle) == MAP_FAILED)
                return false;
        return true;
    }));
}

TEST_F(Buffers, GoWithTheirFile) {
    // Twice the address space in all.
    for (unsigned round = 0; round < 16; ++round) {
        create(512 << 20);
        close(node);
        node = open(node_path, O_RDWR);
    }
}

TEST_F(Buffers, KeepTheirMappingsAndHandleWhenExported) {
    const uint32_t handle = create().handle;
    uint32_t* before = map(handle);
    uint32_t* neighbour = map(create().handle);
    before[0] = neighbour[0] = 1;
    const int file = export_buffer(handle);
    EXPECT_EQ(lseek(file, 0, SEEK_END), 4096);
    EXPECT_EQ(call(file, DMA_BUF_IOCTL_SYNC, dma_buf_sync{DMA_BUF_SYNC_RW}), 0);
    auto* direct = static_cast<uint32_t*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    EXPECT_EQ(direct[0], 1U);
    direct[0] = 2;
    EXPECT_EQ(before[0], 2U);
    EXPECT_EQ(neighbour[0], 1U);
    EXPECT_EQ(import_buffer(file), handle);

    destroy(handle);
    EXPECT_EQ(*map(import_buffer(file)), 2U);
    close(file);
}

TEST_F(Buffers, AreSharedWithAChildWhichAllocatesApart) {
    const uint32_t handle = create().handle;
    uint32_t* shared = map(handle);
    EXPECT_TRUE(holds_in_child([&] {
        *map(handle) = 5;
        destroy(handle);
        *map(create().handle) = 6;
        return true;
    }));
    EXPECT_EQ(*shared, 5U);
    EXPECT_EQ(*map(create().handle), 0U);
}

} // namespace
} // namespace tepui::shim::testing

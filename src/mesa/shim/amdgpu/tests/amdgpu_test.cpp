// The amdgpu ioctls: addresses, sparse ranges, jobs, timelines and faults. Also the tiled layouts, against the address
// library's own answer for each element.
#include <random>
#include <set>
#include <thread>

#include "drm-uapi/amdgpu_drm.h"
#include "mesa/formats/address_library.h"
#include "mesa/shim/tests/node_fixture.h"

namespace tepui::shim::testing {
namespace {

// This has to come before the shim's own start.
[[gnu::constructor(101)]] void choose_radeon() {
    setenv("TEPUI_TARGET", "gfx1030", 1);
}

constexpr uint64_t stream_address = 0xffff'8000'0010'0000, data_address = 0xffff'8001'0000'0000;
constexpr uint32_t read_write = AMDGPU_VM_PAGE_READABLE | AMDGPU_VM_PAGE_WRITEABLE;

class Amdgpu : public Node {
protected:
    struct Gem {
        uint32_t handle;
        uint32_t* words;
    };

    Amdgpu() {
        drm_amdgpu_ctx made{.in = {.op = AMDGPU_CTX_OP_ALLOC_CTX}};
        EXPECT_EQ(call(node, DRM_IOCTL_AMDGPU_CTX, made), 0);
        context = made.out.alloc.ctx_id;
        EXPECT_EQ(change(AMDGPU_VA_OP_MAP, stream.handle, stream_address), 0);
    }

    Gem create_gem() const {
        drm_amdgpu_gem_create made{.in = {.bo_size = 4096, .domains = AMDGPU_GEM_DOMAIN_GTT}};
        EXPECT_EQ(call(node, DRM_IOCTL_AMDGPU_GEM_CREATE, made), 0);
        drm_amdgpu_gem_mmap place{.in = {made.out.handle}};
        EXPECT_EQ(call(node, DRM_IOCTL_AMDGPU_GEM_MMAP, place), 0);
        return {made.out.handle, static_cast<uint32_t*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, node,
                                                             place.out.addr_ptr))};
    }

    int change(uint32_t operation, uint32_t handle, uint64_t address, uint64_t size = 4096) const {
        return call(node, DRM_IOCTL_AMDGPU_GEM_VA,
                    drm_amdgpu_gem_va{.handle = handle,
                                      .operation = operation,
                                      .flags = handle != 0 ? read_write : AMDGPU_VM_PAGE_PRT,
                                      .va_address = address,
                                      .map_size = size});
    }

    // A job that copies two words, and then signals the next point of the timeline.
    int copy(uint64_t from, uint64_t to) {
        const uint32_t packet[] = {0xc0055000,         0, uint32_t(from), uint32_t(from >> 32), uint32_t(to),
                                   uint32_t(to >> 32), 8};
        std::ranges::copy(packet, stream.words);
        const drm_amdgpu_cs_chunk_ib buffer{.va_start = stream_address, .ib_bytes = sizeof packet};
        const drm_amdgpu_cs_chunk_syncobj signal{timeline, 0, ++jobs};
        const drm_amdgpu_cs_chunk chunks[] = {
            {AMDGPU_CHUNK_ID_IB, sizeof buffer / 4, address_of(buffer)},
            {AMDGPU_CHUNK_ID_SYNCOBJ_TIMELINE_SIGNAL, sizeof signal / 4, address_of(signal)}};
        const uint64_t list[] = {address_of(chunks[0]), address_of(chunks[1])};
        return call(node, DRM_IOCTL_AMDGPU_CS,
                    drm_amdgpu_cs{.in = {.ctx_id = context, .num_chunks = 2, .chunks = address_of(list)}});
    }

    int wait_for_point(uint32_t sync, uint64_t point, int64_t deadline = 0) const {
        return call(node, DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT,
                    drm_syncobj_timeline_wait{address_of(sync), address_of(point), deadline, 1,
                                              DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT});
    }

    Gem stream = create_gem();
    uint32_t context = 0, timeline = create_sync();
    uint64_t jobs = 0;
};

TEST_F(Amdgpu, MappingsMayNotOverlapOrPassTheirBuffer) {
    const uint32_t handle = create_gem().handle;
    EXPECT_EQ(change(AMDGPU_VA_OP_MAP, handle, stream_address), EINVAL);
    EXPECT_EQ(change(AMDGPU_VA_OP_MAP, handle, data_address, 1 << 20), EINVAL);
    EXPECT_EQ(change(AMDGPU_VA_OP_MAP, handle, data_address), 0);
    EXPECT_EQ(call(node, DRM_IOCTL_GEM_CLOSE, drm_gem_close{handle}), 0);
    EXPECT_EQ(change(AMDGPU_VA_OP_MAP, create_gem().handle, data_address), 0);
}

TEST_F(Amdgpu, ASparseRangeLosesWhatIsWrittenToAbsentPages) {
    const Gem bound = create_gem();
    ASSERT_EQ(change(AMDGPU_VA_OP_MAP, 0, data_address, 1 << 20), 0);
    ASSERT_EQ(change(AMDGPU_VA_OP_REPLACE, bound.handle, data_address + 4096), 0);
    stream.words[100] = stream.words[101] = 7;
    EXPECT_EQ(copy(stream_address + 400, data_address + 4092), 0);
    EXPECT_EQ(copy(data_address + 4092, stream_address + 400), 0);
    EXPECT_EQ(bound.words[0], 7U);
    EXPECT_EQ(stream.words[100], 0U);
    EXPECT_EQ(stream.words[101], 7U);
}

TEST_F(Amdgpu, TheGpuReachesLentPages) {
    alignas(4096) static uint32_t page[1024] = {5};
    drm_amdgpu_gem_userptr lent{address_of(page), sizeof page};
    ASSERT_EQ(call(node, DRM_IOCTL_AMDGPU_GEM_USERPTR, lent), 0);
    ASSERT_EQ(change(AMDGPU_VA_OP_MAP, lent.handle, data_address), 0);
    EXPECT_EQ(copy(data_address, data_address + 8), 0);
    EXPECT_EQ(page[2], 5U);
    EXPECT_EQ(call(node, DRM_IOCTL_AMDGPU_GEM_USERPTR, drm_amdgpu_gem_userptr{4096, 4096}), EFAULT);
}

TEST_F(Amdgpu, ATimelineReachesOtherThreadsAndProcesses) {
    drm_syncobj_handle exported{.handle = timeline};
    ASSERT_EQ(call(node, DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, exported), 0);
    std::thread waiter([&] { EXPECT_EQ(wait_for_point(timeline, 2, INT64_MAX), 0); });
    EXPECT_EQ(copy(stream_address, stream_address + 64), 0);
    EXPECT_EQ(wait_for_point(timeline, 2), ETIME);
    EXPECT_EQ(copy(stream_address, stream_address + 64), 0);
    waiter.join();
    EXPECT_TRUE(holds_in_child([&] {
        drm_syncobj_handle imported{.fd = exported.fd};
        return call(node, DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE, imported) == 0 &&
               call(node, DRM_IOCTL_SYNCOBJ_TRANSFER, drm_syncobj_transfer{timeline, imported.handle, 1, 9}) == 0;
    }));
    uint64_t point = 0;
    EXPECT_EQ(
        call(node, DRM_IOCTL_SYNCOBJ_QUERY, drm_syncobj_timeline_array{address_of(timeline), address_of(point), 1}), 0);
    EXPECT_EQ(point, 9U);
    close(exported.fd);
}

TEST_F(Amdgpu, AFaultLosesTheContextAndEndsEveryWait) {
    EXPECT_EQ(copy(data_address, stream_address), ETIME);
    EXPECT_EQ(copy(stream_address, stream_address + 64), ECANCELED);
    EXPECT_EQ(wait_for_point(timeline, 2), 0);
    EXPECT_EQ(wait_for_point(timeline, 3, INT64_MAX), ECANCELED);
}

void expect_the_librarys_addresses(const mesa::AddressLibrary& library, std::span<const rdna::ImageShape> shapes) {
    std::mt19937 random(1);
    for (const rdna::ImageShape& shape : shapes) {
        const rdna::ImageLayout layout = rdna::lay_out_image(0, shape, {&library});
        for (unsigned i = 0; i < 300; ++i) {
            const unsigned level = i % shape.levels;
            std::array<uint32_t, 4> at{std::max(shape.width >> level, 1U), std::max(shape.height >> level, 1U), 31,
                                       shape.samples};
            for (uint32_t& coordinate : at)
                coordinate = random() % coordinate;
            ASSERT_EQ(layout.offset(level, at[0], at[1], at[2], at[3]), library.offset_of(shape, level, at))
                << "swizzle mode " << int{shape.swizzle_mode} << ", level " << level;
        }
    }
}

TEST(AddressLibrary, TheTablesGiveItsAddresses) {
    const mesa::AddressLibrary library(AMDGPU_FAMILY_NV, 0x29, 0x444);
    // Swizzle mode, whether it is 3D, bytes, samples, levels, width and height.
    const rdna::ImageShape shapes[] = {
        {0, false, 2, 1, 5, 301, 77},    {2, false, 4, 1, 4, 37, 21},       {5, true, 1, 1, 6, 70, 50},
        {6, false, 16, 1, 7, 100, 90},   {9, true, 4, 1, 8, 129, 65},       {22, false, 8, 1, 3, 33, 200},
        {24, false, 1, 1, 10, 700, 513}, {24, false, 4, 4, 1, 300, 200},    {25, true, 8, 1, 7, 65, 100},
        {26, true, 2, 1, 9, 300, 70},    {27, false, 4, 1, 12, 4000, 2100}, {27, true, 4, 1, 8, 200, 140},
        {27, false, 16, 8, 1, 99, 131}};
    expect_the_librarys_addresses(library, shapes);
}

TEST(AddressLibrary, TheTablesGiveItsAddressesOnRdna3) {
    const mesa::AddressLibrary library(AMDGPU_FAMILY_GC_11_0_0, 1, 0x545);
    std::vector<rdna::ImageShape> shapes{{0, false, 2, 1, 5, 301, 77},      {2, false, 4, 1, 4, 37, 21},
                                         {22, false, 8, 1, 3, 33, 200},     {24, false, 4, 4, 1, 300, 200},
                                         {27, false, 4, 1, 12, 4000, 2100}, {28, false, 2, 8, 1, 700, 513}};
    // These have blocks of 256 KiB.
    for (uint8_t bytes = 1; bytes <= 16; bytes *= 2)
        shapes.insert(shapes.end(), {{31, false, bytes, 1, 11, 1500, 700},
                                     {31, true, bytes, 1, 8, 200, 140},
                                     {29, true, bytes, 1, 8, 129, 65}});
    expect_the_librarys_addresses(library, shapes);
}

// The library has no addresses to compare with for these, which RADV chooses for 3D colour targets.
TEST(AddressLibrary, WideElementsFillTheirBlock) {
    const mesa::AddressLibrary library(AMDGPU_FAMILY_NV, 0x29, 0x444);
    const rdna::ImageLayout layout = rdna::lay_out_image(0, {26, true, 16, 1, 1, 100, 100}, {&library});
    std::set<uint32_t> offsets;
    for (uint32_t i = 0; i < 4096; ++i)
        offsets.insert(layout.offset(0, i % 16, i / 16 % 16, i / 256));
    EXPECT_EQ(offsets.size(), 4096U);
    EXPECT_EQ(*offsets.rbegin(), 65536U - 16);
}

} // namespace
} // namespace tepui::shim::testing

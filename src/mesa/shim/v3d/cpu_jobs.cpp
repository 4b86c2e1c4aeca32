// The jobs that the kernel does itself, in order with the GPU's: indirect dispatches and timestamp queries. Without
// them v3d offers no timer queries, and v3dv takes other paths than it does on a board.
#include <chrono>
#include <cstring>

#include "mesa/shim/v3d/v3d_device.h"

namespace tepui::shim {
namespace {

uint8_t* place_in(const Buffer& buffer, uint64_t offset, size_t size) {
    if (offset + size > buffer.bytes().size())
        refuse(EINVAL, "{} bytes at offset {} lie outside a buffer of {}", size, offset, buffer.bytes().size());
    return &buffer.bytes()[offset];
}

template <typename T>
T load_from(const Buffer& buffer, uint64_t offset) {
    T value;
    std::memcpy(&value, place_in(buffer, offset, sizeof value), sizeof value);
    return value;
}

template <typename T>
void store_in(const Buffer& buffer, uint64_t offset, T value) {
    std::memcpy(place_in(buffer, offset, sizeof value), &value, sizeof value);
}

} // namespace

void V3dDevice::submit_cpu(File& file, const Request& request, JobSyncs& syncs) {
    const auto submit = request.read<drm_v3d_submit_cpu>();
    const std::vector<Extension> extensions = read_syncs(file, submit.flags, submit.extensions, {}, 0, syncs);
    check_flags(submit.flags, DRM_V3D_SUBMIT_EXTENSION);
    if (extensions.empty())
        refuse(EINVAL, "no extension says what it is to do");
    const auto [id, address] = extensions.front();

    const uint32_t buffer_count = id == DRM_V3D_EXT_ID_CPU_COPY_TIMESTAMP_QUERY ? 2 : 1;
    if (submit.bo_handle_count != buffer_count)
        refuse(EINVAL, "extension {} takes {} buffers, not {}", id, buffer_count, submit.bo_handle_count);
    const std::vector<uint32_t> handles = read_from_caller<uint32_t>(submit.bo_handles, buffer_count);
    const Buffer& buffer = *file.buffers.at(handles.front());

    switch (id) {
    case DRM_V3D_EXT_ID_CPU_INDIRECT_CSD:
        dispatch_indirect(file, read_from_caller<drm_v3d_indirect_csd>(address), buffer);
        break;
    case DRM_V3D_EXT_ID_CPU_TIMESTAMP_QUERY:
        write_timestamps(file, read_from_caller<drm_v3d_timestamp_query>(address), buffer);
        break;
    case DRM_V3D_EXT_ID_CPU_RESET_TIMESTAMP_QUERY:
        reset_timestamps(file, read_from_caller<drm_v3d_reset_timestamp_query>(address), buffer);
        break;
    case DRM_V3D_EXT_ID_CPU_COPY_TIMESTAMP_QUERY:
        copy_timestamps(file, read_from_caller<drm_v3d_copy_timestamp_query>(address), buffer,
                        *file.buffers.at(handles.back()));
        break;
    default: refuse(EINVAL, "it cannot take extension {}", id);
    }
}

// The driver has prepared a dispatch of one workgroup to a supergroup, and left the counts open.
void V3dDevice::dispatch_indirect(const File& file, const drm_v3d_indirect_csd& job, const Buffer& counts) {
    constexpr uint32_t max_count = 0xffff, count_shift = 16, batch_lanes = 16, no_uniform = 0xffffffff;
    const auto workgroups = load_from<std::array<uint32_t, 3>>(counts, job.offset);
    if (std::ranges::count(workgroups, 0) != 0)
        return;

    drm_v3d_submit_csd submit = job.submit;
    uint32_t batches = (job.wg_size + batch_lanes - 1) / batch_lanes;
    for (size_t axis = 0; axis < workgroups.size(); ++axis) {
        if (workgroups[axis] > max_count)
            refuse(EINVAL, "an indirect dispatch has {} workgroups along one axis", workgroups[axis]);
        submit.cfg[axis] = workgroups[axis] << count_shift;
        batches *= workgroups[axis];
        if (job.wg_uniform_offsets[axis] != no_uniform)
            store_in(*file.buffers.at(job.indirect), job.wg_uniform_offsets[axis] * uint64_t{4}, workgroups[axis]);
    }
    // Before 7.1.6 the register holds one less.
    const v3d_device::Model& model = gpu_.model;
    submit.cfg[4] = model.version < 71 || model.revision < 6 ? batches - 1 : batches;
    run_csd(file, submit);
}

// With several views there is a query for each, and only the first gets the time.
void V3dDevice::write_timestamps(const File& file, const drm_v3d_timestamp_query& job, const Buffer& pool) {
    check_flags(job.pad, 0);
    uint64_t now = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
    for (const uint32_t offset : read_from_caller<uint32_t>(job.offsets, job.count))
        store_in(pool, offset, std::exchange(now, 0));
    synchronizer.signal(file.syncs, read_from_caller<uint32_t>(job.syncs, job.count));
}

void V3dDevice::reset_timestamps(const File& file, const drm_v3d_reset_timestamp_query& job, const Buffer& pool) {
    for (uint64_t query = 0; query < job.count; ++query)
        store_in(pool, job.offset + query * sizeof(uint64_t), uint64_t{0});
    synchronizer.reset(file.syncs, read_from_caller<uint32_t>(job.syncs, job.count));
}

// As vkCmdCopyQueryPoolResults: a query is available once its sync object holds a fence.
void V3dDevice::copy_timestamps(const File& file, const drm_v3d_copy_timestamp_query& job, const Buffer& results,
                                const Buffer& pool) {
    check_flags(job.pad, 0);
    const std::vector<uint32_t> offsets = read_from_caller<uint32_t>(job.offsets, job.count);
    const std::vector<uint32_t> syncs = read_from_caller<uint32_t>(job.syncs, job.count);
    for (uint64_t query = 0; query < job.count; ++query) {
        const auto store_result = [&](unsigned index, uint64_t value) {
            const uint64_t start = job.offset + query * job.stride;
            if (job.do_64bit != 0)
                store_in(results, start + index * sizeof(uint64_t), value);
            else
                store_in(results, start + index * sizeof(uint32_t), static_cast<uint32_t>(value));
        };
        const bool is_available = synchronizer.has_fence(file.syncs, syncs[query]);
        if (is_available || job.do_partial != 0)
            store_result(0, load_from<uint64_t>(pool, offsets[query]));
        if (job.availability_bit != 0)
            store_result(1, is_available ? 1 : 0);
    }
}

} // namespace tepui::shim

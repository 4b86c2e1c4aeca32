// The ioctls that hand a job to the GPU: they check its buffers and sync objects, and run it there and then.
#include "mesa/shim/v3d/v3d_device.h"

namespace tepui::shim {
namespace {

void append_semaphores(std::vector<SyncPoint>& handles, uint64_t address, uint32_t count) {
    for (const drm_v3d_sem& semaphore : read_from_caller<drm_v3d_sem>(address, count))
        handles.push_back(semaphore.handle);
}

// The list only keeps buffers alive and orders jobs. The GPU reaches the others too.
void check_buffer_list(const File& file, uint64_t address, uint32_t count) {
    if (count == 0)
        refuse(EINVAL, "it lists no buffers");
    for (const uint32_t handle : read_from_caller<uint32_t>(address, count))
        file.buffers.at(handle);
}

void check_no_monitor(uint32_t id) {
    if (id != 0)
        refuse(ENOENT, "there is no performance monitor {}", id);
}

void check_no_extensions(const auto& extensions) {
    if (!extensions.empty())
        refuse(EINVAL, "it cannot take extension {}", extensions.front().id);
}

} // namespace

// The multisync extension replaces the submit's own fields. Returns the other extensions.
std::vector<V3dDevice::Extension> V3dDevice::read_syncs(const File& file, uint32_t flags, uint64_t extensions,
                                                        std::initializer_list<uint32_t> waits, uint32_t signal,
                                                        JobSyncs& syncs) {
    std::vector<Extension> others;
    bool has_multisync = false;
    for (uint64_t address = (flags & DRM_V3D_SUBMIT_EXTENSION) != 0 ? extensions : 0; address != 0;) {
        const auto header = read_from_caller<drm_v3d_extension>(address);
        const bool is_multisync = header.id == DRM_V3D_EXT_ID_MULTI_SYNC;
        // This also ends a list that runs in a circle.
        if (is_multisync ? has_multisync : !others.empty())
            refuse(EINVAL, "extension {} is one too many", header.id);
        if (is_multisync) {
            const auto multisync = read_from_caller<drm_v3d_multi_sync>(address);
            check_flags(multisync.pad, 0);
            append_semaphores(syncs.waits, multisync.in_syncs, multisync.in_sync_count);
            append_semaphores(syncs.signals, multisync.out_syncs, multisync.out_sync_count);
            has_multisync = true;
        } else {
            others.push_back({header.id, address});
        }
        address = header.next;
    }
    if (!has_multisync) {
        syncs.waits.assign(waits.begin(), waits.end());
        syncs.signals.assign(1, signal);
        std::erase(syncs.waits, 0);
        std::erase(syncs.signals, 0);
    }
    check_syncs(file, syncs);
    return others;
}

template <typename Job>
void V3dDevice::run(const Job& job) {
    try {
        gpu_.run(job);
    } catch (...) {
        record_work(gpu_.counters);
        throw;
    }
    record_work(gpu_.counters);
}

void V3dDevice::submit_cl(File& file, const Request& request, JobSyncs& syncs) {
    const auto submit = request.read<drm_v3d_submit_cl>();
    check_no_extensions(read_syncs(file, submit.flags, submit.extensions, {submit.in_sync_bcl, submit.in_sync_rcl},
                                   submit.out_sync, syncs));
    check_flags(submit.flags, DRM_V3D_SUBMIT_CL_FLUSH_CACHE | DRM_V3D_SUBMIT_EXTENSION);
    check_flags(submit.pad, 0);
    check_no_monitor(submit.perfmon_id);
    check_buffer_list(file, submit.bo_handles, submit.bo_handle_count);
    run(v3d_device::ClJob{.binning = {submit.bcl_start, submit.bcl_end},
                          .rendering = {submit.rcl_start, submit.rcl_end},
                          .tile_alloc_address = submit.qma,
                          .tile_alloc_size = submit.qms,
                          .tile_state_address = submit.qts});
}

void V3dDevice::submit_tfu(File& file, const Request& request, JobSyncs& syncs) {
    const auto submit = request.read<drm_v3d_submit_tfu>();
    check_no_extensions(read_syncs(file, submit.flags, submit.extensions, {submit.in_sync}, submit.out_sync, syncs));
    check_flags(submit.flags, DRM_V3D_SUBMIT_EXTENSION);
    for (const uint32_t handle : submit.bo_handles)
        if (handle != 0)
            file.buffers.at(handle);
    run(v3d_device::TfuJob{.icfg = submit.icfg,
                           .iia = submit.iia,
                           .iis = submit.iis,
                           .ica = submit.ica,
                           .iua = submit.iua,
                           .ioa = submit.ioa,
                           .ios = submit.ios,
                           .ioc = submit.v71.ioc,
                           .coef = std::to_array(submit.coef)});
}

void V3dDevice::submit_csd(File& file, const Request& request, JobSyncs& syncs) {
    const auto submit = request.read<drm_v3d_submit_csd>();
    check_no_extensions(read_syncs(file, submit.flags, submit.extensions, {submit.in_sync}, submit.out_sync, syncs));
    run_csd(file, submit);
}

void V3dDevice::run_csd(const File& file, const drm_v3d_submit_csd& submit) {
    check_flags(submit.flags, DRM_V3D_SUBMIT_EXTENSION);
    check_flags(submit.pad, 0);
    check_no_monitor(submit.perfmon_id);
    check_buffer_list(file, submit.bo_handles, submit.bo_handle_count);
    run(v3d_device::CsdJob{std::to_array(submit.cfg)});
}

} // namespace tepui::shim

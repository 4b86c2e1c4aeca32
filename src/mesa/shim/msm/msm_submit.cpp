// Submit queues, their fences, and the ioctl that runs command streams there and then.
//
// As in the kernel, only a malformed request fails the ioctl. A submit that the GPU faults on succeeds, its fences
// signal, and the drivers learn of it from the fault counts.
#include "mesa/shim/msm/msm_device.h"

#include "util/error.h"

namespace tepui::shim {
namespace {

// A caller with another version of the structure gives its size as the stride.
std::vector<drm_msm_gem_submit_syncobj> read_sync_objects(uint64_t address, uint32_t count, uint32_t stride) {
    constexpr uint32_t max_count = 1 << 16;
    if (count > max_count)
        refuse(ENOMEM, "it names {} sync objects", count);
    std::vector<drm_msm_gem_submit_syncobj> objects(count);
    for (uint32_t i = 0; i < count; ++i)
        copy_from_caller(&objects[i], address + uint64_t{i} * stride, std::min<size_t>(stride, sizeof objects[i]));
    return objects;
}

// Returns the objects that are to be emptied once they have been waited for.
std::vector<uint32_t> read_submit_syncs(const drm_msm_gem_submit& submit, JobSyncs& syncs) {
    const auto given = [&](uint32_t flag, uint64_t address, uint32_t count) {
        return read_sync_objects(address, (submit.flags & flag) != 0 ? count : 0, submit.syncobj_stride);
    };
    std::vector<uint32_t> resets;
    for (const auto& object : given(MSM_SUBMIT_SYNCOBJ_IN, submit.in_syncobjs, submit.nr_in_syncobjs)) {
        check_flags(object.flags, MSM_SUBMIT_SYNCOBJ_FLAGS);
        syncs.waits.emplace_back(object.handle, object.point);
        if ((object.flags & MSM_SUBMIT_SYNCOBJ_RESET) != 0)
            resets.push_back(object.handle);
    }
    for (const auto& object : given(MSM_SUBMIT_SYNCOBJ_OUT, submit.out_syncobjs, submit.nr_out_syncobjs)) {
        check_flags(object.flags, 0);
        syncs.signals.emplace_back(object.handle, object.point);
    }
    // Every sync file has signalled.
    if ((submit.flags & MSM_SUBMIT_FENCE_FD_IN) != 0)
        expect_file(submit.fence_fd, FileKind::SyncFile, "sync file");
    return resets;
}

} // namespace

MsmFile::Queue& MsmFile::queue(uint32_t id) {
    const auto found = queues.find(id);
    if (found == queues.end())
        refuse(ENOENT, "there is no submit queue {}", id);
    return found->second;
}

bool MsmDevice::answer_queue(File& file, unsigned number, const Request& request) {
    MsmFile& state = state_of(file);
    switch (number) {
    case DRM_MSM_GEM_SUBMIT: submit(file, request); break;
    case DRM_MSM_SUBMITQUEUE_NEW: {
        auto arguments = request.read<drm_msm_submitqueue>();
        // With one ring nothing is preempted, so the flag that allows it is refused.
        check_flags(arguments.flags, 0);
        if (arguments.prio >= parameter(file, MSM_PARAM_PRIORITIES))
            refuse(EINVAL, "there is no priority {}", arguments.prio);
        arguments.id = ++state.last_queue;
        state.queues[arguments.id] = {};
        request.write(arguments);
        break;
    }
    case DRM_MSM_SUBMITQUEUE_CLOSE:
        if (const auto id = request.read<uint32_t>(); id == 0 || state.queues.erase(id) == 0)
            refuse(ENOENT, "submit queue {} cannot be closed", id);
        break;
    case DRM_MSM_SUBMITQUEUE_QUERY: {
        const auto arguments = request.read<drm_msm_submitqueue_query>();
        check_flags(arguments.pad, 0);
        if (arguments.param != MSM_SUBMITQUEUE_PARAM_FAULTS)
            refuse(EINVAL, "a submit queue has no parameter {}", arguments.param);
        // freedreno reads 64 bits, which it has not cleared.
        const uint64_t faults = state.queue(arguments.id).faults;
        copy_to_caller(arguments.data, &faults, std::min<size_t>(arguments.len, sizeof faults));
        break;
    }
    case DRM_MSM_WAIT_FENCE: {
        const auto arguments = request.read<drm_msm_wait_fence>();
        check_flags(arguments.flags, MSM_WAIT_FENCE_FLAGS);
        if (int32_t(arguments.fence - state.queue(arguments.queueid).last_fence) > 0)
            refuse(EINVAL, "fence {} has not been submitted", arguments.fence);
        break;
    }
    default: return false;
    }
    return true;
}

// The list of buffers only keeps them alive and orders submits. The GPU reaches the file's others too.
std::vector<adreno::CommandStream> MsmDevice::read_streams(File& file, const drm_msm_gem_submit& submit) {
    const auto buffers = read_from_caller<drm_msm_gem_submit_bo>(submit.bos, submit.nr_bos);
    for (const drm_msm_gem_submit_bo& buffer : buffers) {
        check_flags(buffer.flags, MSM_SUBMIT_BO_FLAGS);
        file.buffers.at(buffer.handle, EINVAL);
    }
    std::vector<adreno::CommandStream> streams;
    for (const drm_msm_gem_submit_cmd& command :
         read_from_caller<drm_msm_gem_submit_cmd>(submit.cmds, submit.nr_cmds)) {
        if (command.type != MSM_SUBMIT_CMD_BUF || command.nr_relocs != 0)
            refuse(EINVAL, "only plain command buffers without relocations are simulated");
        if (command.submit_idx >= buffers.size())
            refuse(EINVAL, "a command stream is in buffer {} of the {} that it lists", command.submit_idx,
                   buffers.size());
        const uint32_t handle = buffers[command.submit_idx].handle;
        const uint64_t end = uint64_t{command.submit_offset} + command.size;
        if (command.size % 4 != 0 || end > file.buffers.at(handle)->bytes().size())
            refuse(EINVAL, "a command stream of {} bytes at offset {} does not fit its buffer", command.size,
                   command.submit_offset);
        streams.push_back({address_of(file, handle) + command.submit_offset, command.size / 4});
    }
    return streams;
}

void MsmDevice::submit(File& file, const Request& request) {
    MsmFile& state = state_of(file);
    auto arguments = request.read<drm_msm_gem_submit>();
    bool has_started = false;
    try {
        submit_job(file, "command-stream", [&](JobSyncs& syncs) {
            const std::vector<uint32_t> resets = read_submit_syncs(arguments, syncs);
            check_syncs(file, syncs);
            check_flags(arguments.flags,
                        (MSM_SUBMIT_FLAGS & ~(MSM_SUBMIT_SUDO | MSM_SUBMIT_FENCE_SN_IN)) | MSM_PIPE_3D0);
            check_flags(arguments.pad, 0);
            const std::vector<adreno::CommandStream> streams = read_streams(file, arguments);
            arguments.fence = ++state.queue(arguments.queueid).last_fence;
            synchronizer.reset(file.syncs, resets);
            has_started = true;
            state.gpu.run(streams);
        });
    } catch (const Refusal&) {
        if (!has_started)
            throw;
        ++state.faults;
        ++state.queue(arguments.queueid).faults;
    }
    counters_.add(std::exchange(state.gpu.counters, state.gpu.counters.fresh()));
    record_work(counters_);
    if ((arguments.flags & MSM_SUBMIT_FENCE_FD_OUT) != 0)
        arguments.fence_fd = make_sync_file().release();
    request.write(arguments);
}

} // namespace tepui::shim

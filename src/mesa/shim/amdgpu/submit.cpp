// Contexts, the CS ioctl that submits a job to one of their rings, and the fences of those jobs.
#include <cstring>
#include <optional>

#include "mesa/shim/amdgpu/amdgpu_device.h"
#include "util/error.h"

namespace tepui::shim {
namespace {

template <typename Entry>
std::vector<Entry> entries_of(const drm_amdgpu_cs_chunk& chunk) {
    return read_from_caller<Entry>(chunk.chunk_data, chunk.length_dw / (sizeof(Entry) / 4));
}

template <typename Entry>
Entry entry_of(const drm_amdgpu_cs_chunk& chunk) {
    if (chunk.length_dw < sizeof(Entry) / 4)
        refuse(EINVAL, "chunk {} is too short", chunk.chunk_id);
    return read_from_caller<Entry>(chunk.chunk_data);
}

// The list only keeps buffers in place. The simulated GPU reaches the others too.
void check_buffer_handles(const File& file, const drm_amdgpu_bo_list_in& list) {
    if (list.bo_info_size != sizeof(drm_amdgpu_bo_list_entry))
        refuse(EINVAL, "the entries of the list of buffers have {} bytes", list.bo_info_size);
    for (const auto& entry : read_from_caller<drm_amdgpu_bo_list_entry>(list.bo_info_ptr, list.bo_number))
        file.buffers.at(entry.bo_handle);
}

} // namespace

struct AmdgpuDevice::Job {
    // The last one's ring is the job's.
    std::vector<drm_amdgpu_cs_chunk_ib> buffers;
    // Where the job's number is written when it ends.
    std::span<uint8_t> user_fence;
};

void AmdgpuDevice::answer_context(File& file, const Request& request) {
    const drm_amdgpu_ctx_in in = request.read<drm_amdgpu_ctx>().in;
    HandleTable<AmdgpuContext>& contexts = state_of(file).contexts;
    drm_amdgpu_ctx answer{};
    if (in.op == AMDGPU_CTX_OP_ALLOC_CTX) {
        answer.out.alloc.ctx_id = contexts.add(std::make_shared<AmdgpuContext>());
        return request.write(answer);
    }
    AmdgpuContext& context = *contexts.at(in.ctx_id, EINVAL);
    switch (in.op) {
    case AMDGPU_CTX_OP_FREE_CTX: contexts.remove(in.ctx_id); break;
    case AMDGPU_CTX_OP_QUERY_STATE:
        answer.out.state.reset_status = context.is_lost ? AMDGPU_CTX_GUILTY_RESET : AMDGPU_CTX_NO_RESET;
        break;
    case AMDGPU_CTX_OP_QUERY_STATE2:
        answer.out.state.flags = context.is_lost ? AMDGPU_CTX_QUERY2_FLAGS_RESET | AMDGPU_CTX_QUERY2_FLAGS_GUILTY : 0;
        break;
    case AMDGPU_CTX_OP_GET_STABLE_PSTATE: answer.out.pstate.flags = context.power_state; break;
    case AMDGPU_CTX_OP_SET_STABLE_PSTATE:
        check_flags(in.flags, AMDGPU_CTX_STABLE_PSTATE_FLAGS_MASK);
        context.power_state = in.flags;
        break;
    default: refuse(EINVAL, "unknown operation {} on a context", in.op);
    }
    request.write(answer);
}

void AmdgpuDevice::read_chunk(File& file, const drm_amdgpu_cs_chunk& chunk, Job& job, JobSyncs& syncs) {
    switch (chunk.chunk_id) {
    case AMDGPU_CHUNK_ID_IB: {
        const auto buffer = entry_of<drm_amdgpu_cs_chunk_ib>(chunk);
        check_flags(buffer.flags, AMDGPU_IB_FLAG_PREAMBLE | AMDGPU_IB_FLAG_PREEMPT |
                                      AMDGPU_IB_FLAG_TC_WB_NOT_INVALIDATE | AMDGPU_IB_FLAG_RESET_GDS_MAX_WAVE_ID |
                                      AMDGPU_IB_FLAG_EMIT_MEM_SYNC);
        if (buffer.ip_instance != 0 || buffer.ring >= 32 ||
            (engine_info(buffer.ip_type).available_rings >> buffer.ring & 1) == 0)
            refuse(EINVAL, "engine {} has no ring {}", buffer.ip_type, buffer.ring);
        job.buffers.push_back(buffer);
        break;
    }
    case AMDGPU_CHUNK_ID_FENCE: {
        const auto fence = entry_of<drm_amdgpu_cs_chunk_fence>(chunk);
        const std::span<uint8_t> bytes = file.buffers.at(fence.handle, EINVAL)->bytes();
        if (fence.offset > runtime::Memory::page_bytes - sizeof(uint64_t))
            refuse(EINVAL, "its fence lies past the first page of its buffer");
        job.user_fence = bytes.subspan(fence.offset, sizeof(uint64_t));
        break;
    }
    case AMDGPU_CHUNK_ID_BO_HANDLES: check_buffer_handles(file, entry_of<drm_amdgpu_bo_list_in>(chunk)); break;
    case AMDGPU_CHUNK_ID_DEPENDENCIES:
    case AMDGPU_CHUNK_ID_SCHEDULED_DEPENDENCIES:
        for (const auto& earlier : entries_of<drm_amdgpu_cs_chunk_dep>(chunk))
            check_fence(file, {earlier.ctx_id, earlier.ip_type, earlier.ip_instance, earlier.ring, earlier.handle});
        break;
    case AMDGPU_CHUNK_ID_SYNCOBJ_IN:
    case AMDGPU_CHUNK_ID_SYNCOBJ_OUT:
        for (const auto& sync : entries_of<drm_amdgpu_cs_chunk_sem>(chunk))
            (chunk.chunk_id == AMDGPU_CHUNK_ID_SYNCOBJ_IN ? syncs.waits : syncs.signals).emplace_back(sync.handle);
        break;
    case AMDGPU_CHUNK_ID_SYNCOBJ_TIMELINE_WAIT:
    case AMDGPU_CHUNK_ID_SYNCOBJ_TIMELINE_SIGNAL:
        for (const auto& sync : entries_of<drm_amdgpu_cs_chunk_syncobj>(chunk))
            (chunk.chunk_id == AMDGPU_CHUNK_ID_SYNCOBJ_TIMELINE_WAIT ? syncs.waits : syncs.signals)
                .emplace_back(sync.handle, sync.point);
        break;
    default: refuse(EINVAL, "chunk {} is unknown", chunk.chunk_id);
    }
}

void AmdgpuDevice::run(AmdgpuFile& state, AmdgpuContext& context, const Job& job) {
    std::optional<std::string> fault;
    try {
        for (const drm_amdgpu_cs_chunk_ib& buffer : job.buffers) {
            std::unique_ptr<amd_device::Queue>& queue = context.rings[{buffer.ip_type, buffer.ring}].queue;
            if (!queue)
                queue = std::make_unique<amd_device::Queue>(state.gpu, buffer.ip_type == AMDGPU_HW_IP_GFX
                                                                           ? amd_device::Engine::Graphics
                                                                           : amd_device::Engine::Compute);
            queue->run(buffer.va_start, buffer.ib_bytes / 4);
        }
    } catch (const std::exception& error) {
        fault = error.what();
    }
    state.addresses.discard_absent_writes();
    work_.add(std::exchange(state.gpu.counters, state.gpu.counters.fresh()));
    record_work(work_);
    context.is_lost = fault.has_value();
    // To the driver, this number means that its own job has made the kernel reset the GPU.
    if (fault)
        refuse(ETIME, "{}", *fault);
}

void AmdgpuDevice::submit(File& file, const Request& request) {
    const drm_amdgpu_cs_in in = request.read<drm_amdgpu_cs>().in;
    AmdgpuFile& state = state_of(file);
    AmdgpuContext& context = *state.contexts.at(in.ctx_id, EINVAL);
    const bool was_lost = context.is_lost;
    submit_job(file, "command-stream", [&](JobSyncs& syncs) {
        check_flags(in.flags, 0);
        if (in.bo_list_handle != 0)
            refuse(ENOENT, "no list of buffers has the handle {}", in.bo_list_handle);
        Job job;
        for (const uint64_t address : read_from_caller<uint64_t>(in.chunks, in.num_chunks))
            read_chunk(file, read_from_caller<drm_amdgpu_cs_chunk>(address), job, syncs);
        if (job.buffers.empty())
            refuse(EINVAL, "it has no indirect buffer");
        // A lost context runs nothing more, but its sync objects are still signalled.
        if (was_lost)
            return;
        check_syncs(file, syncs);
        const uint64_t number = ++context.rings[{job.buffers.back().ip_type, job.buffers.back().ring}].last_job;
        run(state, context, job);
        if (!job.user_fence.empty())
            std::memcpy(job.user_fence.data(), &number, sizeof number);
        request.write(drm_amdgpu_cs{.out = {number}});
    });
    if (was_lost)
        refuse(ECANCELED, "the context is lost");
}

// Every job that has a number is over, so all there is to find out is whether it exists.
void AmdgpuDevice::check_fence(File& file, const drm_amdgpu_fence& fence) {
    const auto& rings = state_of(file).contexts.at(fence.ctx_id, EINVAL)->rings;
    const auto ring = rings.find({fence.ip_type, fence.ring});
    constexpr uint64_t latest = ~uint64_t{0};
    if (fence.seq_no != latest && fence.seq_no > (ring != rings.end() ? ring->second.last_job : 0))
        refuse(EINVAL, "job {} has not been submitted", fence.seq_no);
}

bool AmdgpuDevice::answer_fences(File& file, unsigned number, const Request& request) {
    if (number == DRM_AMDGPU_WAIT_CS) {
        const drm_amdgpu_wait_cs_in in = request.read<drm_amdgpu_wait_cs>().in;
        check_fence(file, {in.ctx_id, in.ip_type, in.ip_instance, in.ring, in.handle});
        request.write(drm_amdgpu_wait_cs{.out = {.status = 0}});
    } else if (number == DRM_AMDGPU_WAIT_FENCES) {
        const drm_amdgpu_wait_fences_in in = request.read<drm_amdgpu_wait_fences>().in;
        for (const auto& fence : read_from_caller<drm_amdgpu_fence>(in.fences, in.fence_count))
            check_fence(file, fence);
        // Here, unlike above, 1 means done.
        request.write(drm_amdgpu_wait_fences{.out = {.status = 1}});
    } else {
        return false;
    }
    return true;
}

} // namespace tepui::shim

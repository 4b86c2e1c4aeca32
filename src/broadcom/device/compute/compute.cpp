// Compute jobs: reads the registers of the compute shader dispatcher, and spreads the supergroups over the host's
// cores.
//
// The supergroups are dealt out to a number of shares that depends only on the job. A share has slots and thread
// indices of its own and runs its supergroups in order, so even what a workgroup finds left in shared or scratch memory
// does not depend on the number of cores. A shader with atomics is one share, since their order shows in their results.
#include "broadcom/device/compute/shared_memory.h"
#include "broadcom/device/gpu.h"
#include "broadcom/device/texture/records.h"
#include "broadcom/simulator/dispatch.h"

namespace tepui::v3d_device {
namespace {

constexpr uint64_t max_shares = 128;

// A count that is one too large for its field is written as 0.
uint32_t wrapping_count(uint32_t word, unsigned lowest, unsigned width) {
    const uint32_t count = get_field(word, lowest, width);
    return count != 0 ? count : 1U << width;
}

qpu::Dispatch read_dispatch(const Model& model, const CsdJob& job) {
    qpu::Dispatch dispatch;
    for (unsigned axis = 0; axis < 3; ++axis) {
        dispatch.workgroups[axis] = wrapping_count(job.cfg[axis], 16, 16);
        dispatch.first_workgroup[axis] = get_field(job.cfg[axis], 0, 16);
    }
    const uint32_t sizes = job.cfg[3];
    dispatch.workgroup_size = wrapping_count(sizes, 0, 8);
    dispatch.workgroups_per_supergroup = wrapping_count(sizes, 8, 4);
    dispatch.uniforms_address = job.cfg[6];
    // Bit 26 lets the job overlap with the one before, which has ended here in any case.
    if (const uint32_t unknown = sizes & ~uint32_t(low_mask(20) | 1U << 26))
        fail(ErrorKind::Fault, "CFG3 has the bits 0x{:08x}, whose meaning is not known", unknown);

    // The registers also state what follows from the above, and the hardware would go by that.
    const uint32_t per_supergroup = dispatch.workgroups_per_supergroup, batches = dispatch.batches_of(per_supergroup);
    if (get_field(sizes, 12, 8) + 1 != batches)
        fail(ErrorKind::Fault, "CFG3 gives a supergroup {} batches, but {} workgroups of {} invocations make {}",
             get_field(sizes, 12, 8) + 1, per_supergroup, dispatch.workgroup_size, batches);
    const uint64_t count = dispatch.workgroup_count();
    const uint64_t total = count / per_supergroup * batches + dispatch.batches_of(count % per_supergroup);
    const bool counts_from_one = model.version > 71 || (model.version == 71 && model.revision >= 6);
    const uint64_t stated = uint64_t{job.cfg[4]} + (counts_from_one ? 0 : 1);
    if (stated != total)
        fail(ErrorKind::Fault, "CFG4 gives the job {} batches, but {} x {} x {} workgroups make {}", stated,
             dispatch.workgroups[0], dispatch.workgroups[1], dispatch.workgroups[2], total);
    return dispatch;
}

ShaderAddress read_shader_address(const Model& model, const CsdJob& job) {
    const uint32_t word = job.cfg[5];
    // Bit 2 asks 4.2 to propagate NaNs, which 7.1 always does.
    if (get_field(word, 2, 1) != (model.version < 71 ? 1 : 0))
        fail(ErrorKind::Fault, "{}",
             model.version < 71 ? "CFG5 turns off the propagation of NaNs, which the simulator does not model"
                                : "bit 2 of CFG5 is reserved");
    return {.code = word & ~7U,
            .uniforms = job.cfg[6],
            .four_way_threadable = get_field(word, 0, 1) != 0,
            .starts_in_last_segment = get_field(word, 1, 1) != 0};
}

// Threads that can wait for each other must be in flight together. Others run faster one after another.
uint32_t count_threads_in_flight(const Model& model, const Shader& shader, const qpu::Dispatch& dispatch) {
    if (!shader.program->has_barrier() && !shader.memory_use.atomics)
        return 1;
    return std::min(dispatch.batches_of(dispatch.workgroups_per_supergroup),
                    model.qpus() * shader.program->threading().threads);
}

uint32_t count_shares(const Gpu& gpu, const Shader& shader, const qpu::Dispatch& dispatch, uint32_t threads_in_flight) {
    const uint32_t per_supergroup = dispatch.workgroups_per_supergroup;
    if (shader.memory_use.atomics || dispatch.workgroup_count() < 2 * per_supergroup)
        return 1;
    const uint64_t slots = std::min({dispatch.workgroup_count(), uint64_t{65536} >> dispatch.index_bits(),
                                     count_shared_memory_slots(shader, gpu.memory).value_or(UINT64_MAX)});
    uint64_t shares = std::min(max_shares, slots / per_supergroup);
    if (shader.memory_use.spills)
        shares = std::min<uint64_t>(shares, gpu.model.qpus() * qpu::max_threads / threads_in_flight);
    return uint32_t(std::max<uint64_t>(shares, 1));
}

} // namespace

void run_compute(Gpu& gpu, const CsdJob& job) {
    const qpu::Dispatch dispatch = read_dispatch(gpu.model, job);
    const ShaderAddress address = read_shader_address(gpu.model, job);
    const Shader shader = gpu.programs().load(address);
    const uint32_t threads = count_threads_in_flight(gpu.model, shader, dispatch);
    const uint32_t shares = count_shares(gpu, shader, dispatch, threads);

    const TextureRecords records(gpu);
    runtime::WorkerCounters counters(gpu.workers(), gpu.counters);
    gpu.workers().for_each(shares, [&](size_t share, unsigned worker) {
        try {
            qpu::dispatch(*shader.program, {gpu.memory, records, counters[worker]}, dispatch,
                          {.first_supergroup = share,
                           .supergroup_stride = shares,
                           .first_slot = uint32_t(share) * dispatch.workgroups_per_supergroup,
                           .first_thread_index = uint32_t(share) * threads % (gpu.model.qpus() * qpu::max_threads),
                           .threads_in_flight = threads});
        } catch (const Error& error) {
            const auto [x, y, z] = counters[worker].workgroup.value_or(std::array<uint32_t, 3>{});
            fail(ErrorKind::Fault, "the compute shader at 0x{:x}, in workgroup ({}, {}, {}): {}", address.code, x, y, z,
                 error.what());
        }
    });
}

} // namespace tepui::v3d_device

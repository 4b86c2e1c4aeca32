// Workgroups are dealt out to the host's cores. Each core has its own LDS and its own slots of the scratch ring, so the
// bytes that a dispatch leaves do not depend on their number, unless its workgroups race. The results of atomics on
// memory would, so a shader that has any runs on one core.
#include "amd/device/compute/dispatch.h"

#include "amd/device/programs.h"
#include "amd/device/registers/fields.h"
#include "amd/simulator/launch.h"
#include "runtime/worker_pool.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::amd_device {
namespace {

struct GridAxis {
    uint32_t first = 0, groups = 0;
    uint32_t group_threads = 0, last_group_threads = 0;

    uint64_t threads() const { return uint64_t{groups - 1} * group_threads + last_group_threads; }
};

GridAxis grid_axis(const Registers& registers, reg::COMPUTE_DISPATCH_INITIATOR initiator, unsigned axis, uint32_t end) {
    const auto threads = registers.get<reg::COMPUTE_NUM_THREAD_X>(axis);
    GridAxis grid;
    grid.group_threads = grid.last_group_threads = threads.num_thread_full;
    if (grid.group_threads == 0)
        fail(ErrorKind::Fault, "its workgroups have no threads");
    uint32_t partial = initiator.partial_tg_en ? threads.num_thread_partial : 0;
    if (initiator.use_thread_dimensions) {
        partial = end % grid.group_threads;
        end = end / grid.group_threads + (partial != 0 ? 1 : 0);
    }
    if (partial > grid.group_threads)
        fail(ErrorKind::Fault, "its partial workgroups are larger than its whole ones");
    if (partial != 0)
        grid.last_group_threads = partial;
    grid.first = initiator.force_start_at_000 ? 0 : registers.word<reg::COMPUTE_START_X>(axis);
    grid.groups = end - std::min(end, grid.first);
    return grid;
}

rdna::ProgramConfig compute_config(const Model& model, const Registers& registers,
                                   reg::COMPUTE_DISPATCH_INITIATOR initiator) {
    const auto resources = registers.get<reg::COMPUTE_PGM_RSRC2>();
    if (!initiator.compute_shader_en || initiator.ordered_append_enbl || initiator.restore ||
        resources.tidig_comp_cnt == 3)
        fail(ErrorKind::Unsupported, "initiator 0x{:x} with resources 0x{:x} is not simulated",
             std::bit_cast<uint32_t>(initiator), registers.word<reg::COMPUTE_PGM_RSRC2>());
    rdna::ProgramConfig config =
        program_config(model, registers.word<reg::COMPUTE_PGM_RSRC1>(), initiator.cs_w32_en ? 32 : 64);
    config.wgp_mode = registers.get<reg::COMPUTE_PGM_RSRC1>().wgp_mode;
    config.shared_vgpr_count = 8 * registers.get<reg::COMPUTE_PGM_RSRC3>().shared_vgpr_cnt;
    config.lds_bytes = 512 * resources.lds_size;
    if (resources.scratch_en)
        config.scratch_bytes_per_wave = ScratchRing(model, registers.word<reg::COMPUTE_TMPRING_SIZE>()).bytes_per_wave;
    return config;
}

// How many workgroups can run at once.
unsigned concurrent_groups(const Model& model, const Registers& registers, const rdna::Executable& program,
                           uint32_t group_waves) {
    unsigned groups = program.has_memory_atomics() ? 1 : runtime::WorkerPool::max_size;
    if (registers.get<reg::COMPUTE_PGM_RSRC2>().scratch_en)
        groups = std::min(groups, ScratchRing(model, registers.word<reg::COMPUTE_TMPRING_SIZE>()).waves / group_waves);
    if (groups == 0)
        fail(ErrorKind::Fault, "the scratch ring has no room for the {} waves of a workgroup", group_waves);
    return groups;
}

} // namespace

uint64_t run_dispatch(Gpu& gpu, const Registers& registers, const std::array<uint32_t, 3>& end, uint32_t initiator) {
    const auto flags = std::bit_cast<reg::COMPUTE_DISPATCH_INITIATOR>(initiator);
    std::array<GridAxis, 3> grid;
    uint64_t groups = 1, group_threads = 1;
    for (unsigned axis = 0; axis < 3; ++axis) {
        grid[axis] = grid_axis(registers, flags, axis, end[axis]);
        group_threads *= grid[axis].group_threads;
        if (__builtin_mul_overflow(groups, grid[axis].groups, &groups) || group_threads > 1024)
            fail(ErrorKind::Fault, "its grid or its workgroups are too large");
    }
    if (groups == 0)
        return 0;

    const auto program =
        gpu.programs().load(address_in<reg::COMPUTE_PGM_LO>(registers), compute_config(gpu.model, registers, flags));
    const auto resources = registers.get<reg::COMPUTE_PGM_RSRC2>();
    const std::span<const uint32_t> user_sgprs =
        registers.words(reg::COMPUTE_USER_DATA_0::address, resources.user_sgpr);
    const uint32_t group_waves = divide_up(group_threads, program->config().wave_size);

    runtime::WorkerCounters counters(gpu.workers(), gpu.counters);
    runtime::PerWorker<std::optional<rdna::ComputeLauncher>> launchers(gpu.workers());
    const auto run_group = [&](uint64_t number, unsigned worker) {
        std::optional<rdna::ComputeLauncher>& launcher = launchers.get(worker);
        if (!launcher) {
            launcher.emplace(*program, gpu.memory, counters[worker], nullptr);
            launcher->user_sgprs.assign(user_sgprs.begin(), user_sgprs.end());
            launcher->first_scratch_slot = worker * group_waves;
            launcher->scratch_ring = address_in<reg::COMPUTE_DISPATCH_SCRATCH_BASE_LO>(registers);
            gpu.programs().connect(launcher->environment(), address_in<reg::TA_CS_BC_BASE_ADDR>(registers));
        }
        rdna::ComputeState state{{},
                                 {bool(resources.tgid_x_en), bool(resources.tgid_y_en), bool(resources.tgid_z_en)},
                                 bool(resources.tg_size_en),
                                 resources.tidig_comp_cnt + 1U};
        std::array<uint32_t, 3> id;
        for (unsigned axis = 0; axis < 3; number /= grid[axis++].groups) {
            const GridAxis& along = grid[axis];
            const uint32_t position = number % along.groups;
            id[axis] = along.first + position;
            state.workgroup_size[axis] = position + 1 == along.groups ? along.last_group_threads : along.group_threads;
        }
        try {
            launcher->run_workgroup_at(state, id);
        } catch (const Error& error) {
            fail(error.kind(), "workgroup {}, {}, {}: {}", id[0], id[1], id[2], error.what());
        }
    };
    gpu.workers().for_each(groups, run_group, concurrent_groups(gpu.model, registers, *program, group_waves));
    return grid[0].threads() * grid[1].threads() * grid[2].threads();
}

} // namespace tepui::amd_device

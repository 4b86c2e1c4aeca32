// A dispatch, whose workgroups are spread over the host's cores.
#include <algorithm>

#include "freedreno/device/gpu.h"
#include "freedreno/device/registers.h"
#include "freedreno/simulator/dispatch.h"
#include "runtime/worker_pool.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

// The limit of Vulkan and OpenGL. A larger count is a word of memory that was never meant as one.
constexpr uint32_t max_workgroups = 65535;

// Workgroups that meet through atomics run in order, so that the bytes do not depend on the number of threads.
bool orders_workgroups(const Program& program) {
    return std::ranges::any_of(program.steps, [](const Step& step) {
        return step.instruction.op == Op::AtomicB || step.instruction.op == Op::AtomicG;
    });
}

// Reads a field of HLSQ_CS_CNTL_0. The seventh generation has kept only the shader core's copy of that register.
uint32_t get_numbering(const RegisterFile& registers, Field field) {
    if (registers.generation() < 7)
        return registers.get(field);
    return get_field(registers.get(reg::SP_CS_CNTL_0), field.low, field.width);
}

// The drivers leave the hardware's other ways of numbering invocations off.
void check_numbering(const RegisterFile& registers) {
    if (get_numbering(registers, reg::HLSQ_CS_CNTL_0_WGSIZECONSTID) != no_register ||
        get_numbering(registers, reg::HLSQ_CS_CNTL_0_WGOFFSETCONSTID) != no_register ||
        registers.get(reg::HLSQ_CS_CNTL_1_LINEARLOCALIDREGID) != no_register)
        fail(ErrorKind::Unsupported, "HLSQ_CS_CNTL_0 or HLSQ_CS_CNTL_1 asks for a value that is not simulated");
    // The two sizes lie above the two bits of KERNELDIM. turnip makes them differ only for acceleration structures.
    if (registers.generation() >= 7 &&
        registers.get(reg::HLSQ_CS_LAST_LOCAL_SIZE) >> 2 != registers.get(reg::HLSQ_CS_NDRANGE_0) >> 2)
        fail(ErrorKind::Unsupported,
             "HLSQ_CS_LAST_LOCAL_SIZE asks for smaller last workgroups, which are not simulated");
    for (const Field offset : {reg::HLSQ_CS_NDRANGE_2, reg::HLSQ_CS_NDRANGE_4, reg::HLSQ_CS_NDRANGE_6})
        if (registers.is_set(offset))
            fail(ErrorKind::Unsupported, "a global offset is not simulated");
}

} // namespace

void run_compute(Gpu& gpu, const std::array<uint32_t, 3>& workgroups) {
    const uint64_t count = uint64_t{workgroups[0]} * workgroups[1] * workgroups[2];
    if (std::ranges::count(workgroups, 0) != 0)
        return;
    if (std::ranges::max(workgroups) > max_workgroups)
        fail(ErrorKind::Fault, "a dispatch has {} workgroups on one axis, and the limit is {}",
             std::ranges::max(workgroups), max_workgroups);
    const RegisterFile& registers = gpu.registers;
    check_numbering(registers);
    ShaderState shader = gpu.load_shader(Stage::Compute);
    const Dispatch dispatch{
        .workgroups = workgroups,
        .local_size = {registers.get(reg::HLSQ_CS_NDRANGE_0_LOCALSIZEX) + 1,
                       registers.get(reg::HLSQ_CS_NDRANGE_0_LOCALSIZEY) + 1,
                       registers.get(reg::HLSQ_CS_NDRANGE_0_LOCALSIZEZ) + 1},
        .shared_bytes = (registers.get(reg::SP_CS_CTRL_REG1_SHARED_SIZE) + 1) * Core::shared_granule,
        .local_id_register = get_numbering(registers, reg::HLSQ_CS_CNTL_0_LOCALIDREGID),
        .workgroup_id_register = get_numbering(registers, reg::HLSQ_CS_CNTL_0_WGIDCONSTID),
        .tiles_invocations = registers.generation() >= 7 && registers.is_set(reg::SP_CS_CNTL_1_WORKITEMRASTORDER)};

    runtime::WorkerCounters counters(gpu.workers, gpu.counters);
    runtime::PerWorker<WorkgroupRunner> runners(gpu.workers);
    const auto run_workgroup = [&](size_t workgroup, unsigned worker) {
        try {
            runners.get(worker, shader, dispatch, gpu.memory, counters[worker]).run(workgroup);
        } catch (const Error& error) {
            fail(error.kind(), "workgroup {} of the shader at {:#x}: {}", workgroup,
                 registers.address(reg::SP_CS_OBJ_START), error.what());
        }
    };
    gpu.workers.for_each(count, run_workgroup, orders_workgroups(*shader.program) ? 1 : runtime::WorkerPool::max_size);
    gpu.count(Statistic::ComputeInvocations,
              count * dispatch.local_size[0] * dispatch.local_size[1] * dispatch.local_size[2]);
}

} // namespace tepui::adreno

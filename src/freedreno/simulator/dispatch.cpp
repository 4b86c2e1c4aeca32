#include "freedreno/simulator/dispatch.h"

#include "util/error.h"

namespace tepui::adreno {
namespace {

void set_coordinates(Wave& wave, uint32_t first, unsigned lane, uint64_t index, const std::array<uint32_t, 3>& size) {
    for (unsigned axis = 0; axis < 3 && first < no_register; ++axis) {
        wave.set_register({uint8_t(first + axis), false, 0}, lane, uint32_t(index % size[axis]));
        index /= size[axis];
    }
}

// Runs each wave up to its next barrier, in rounds. On the hardware, waves that do not all fit in the core would wait
// for each other for ever, so that is a fault.
void run_workgroup(const ShaderState& shader, std::span<Wave> waves, const runtime::Counters& counters) {
    const uint32_t resident = std::min(shader.core.waves_by_registers(shader.full_registers, shader.wave_lanes),
                                       shader.core.waves_by_branch_stack(granted_branch_stack(shader.branch_stack)));
    std::vector<Wave*> running;
    for (Wave& wave : waves)
        running.push_back(&wave);
    for (const uint64_t before = counters.executed_instructions; !running.empty();) {
        counters.check_steps(counters.executed_instructions - before);
        std::erase_if(running, [](Wave* wave) { return wave->run() != Wave::Stop::Barrier; });
        if (running.size() > resident)
            fail(ErrorKind::Fault, "{} waves meet at a barrier, but their registers and branch stack let only {} in",
                 running.size(), resident);
    }
}

} // namespace

void run_dispatch(ShaderState& shader, const Dispatch& dispatch, runtime::Memory& memory, runtime::Counters& counters) {
    const auto volume = [](const std::array<uint32_t, 3>& size) { return double(size[0]) * size[1] * size[2]; };
    const uint32_t wave_lanes = shader.wave_lanes;
    if (wave_lanes != single_wave_lanes && wave_lanes != double_wave_lanes)
        fail(ErrorKind::InvalidInput, "a wave has 64 or 128 lanes, not {}", wave_lanes);
    const uint32_t max_invocations = shader.core.max_waves * wave_lanes;
    if (volume(dispatch.local_size) > max_invocations || dispatch.shared_bytes > shader.core.shared_bytes)
        fail(ErrorKind::Limit, "a workgroup has at most {} invocations and {} bytes of shared memory", max_invocations,
             shader.core.shared_bytes);
    if (shader.private_bytes > shader.core.private_bytes)
        fail(ErrorKind::Limit, "an invocation has at most {} bytes of private memory", shader.core.private_bytes);
    const auto invocations = uint32_t(volume(dispatch.local_size));
    runtime::Region shared("shared memory", 0, dispatch.shared_bytes, runtime::Fill::Undefined);
    std::vector<Wave> waves;
    for (uint32_t first = 0; first < invocations; first += wave_lanes)
        waves.emplace_back(memory, counters);

    for (uint64_t group = 0; double(group) < volume(dispatch.workgroups); ++group) {
        shared.reuse(counters.trap_undefined);
        for (uint32_t first = 0; first < invocations; first += wave_lanes) {
            Wave& wave = waves[first / wave_lanes];
            const unsigned lanes = std::min(invocations - first, wave_lanes);
            wave.start(shader, first_lanes(lanes));
            wave.local_memory = &shared;
            set_coordinates(wave, dispatch.workgroup_id_register, 0, group, dispatch.workgroups);
            for (unsigned lane = 0; lane < lanes; ++lane)
                set_coordinates(wave, dispatch.local_id_register, lane, first + lane, dispatch.local_size);
        }
        const uint32_t width = dispatch.workgroups[0], height = dispatch.workgroups[1];
        counters.workgroup = {uint32_t(group % width), uint32_t(group / width % height),
                              uint32_t(group / width / height)};
        run_workgroup(shader, waves, counters);
    }
}

} // namespace tepui::adreno

#include "freedreno/simulator/dispatch.h"

#include <algorithm>

#include "util/error.h"

namespace tepui::adreno {
namespace {

double volume_of(const std::array<uint32_t, 3>& size) {
    return double(size[0]) * size[1] * size[2];
}

std::array<uint32_t, 3> coordinates_of(uint64_t index, const std::array<uint32_t, 3>& size) {
    return {uint32_t(index % size[0]), uint32_t(index / size[0] % size[1]), uint32_t(index / size[0] / size[1])};
}

// A side of a tile is 4 or 2, whichever divides the workgroup's. Mesa does not say what an odd side does, which no
// shader can depend on.
std::array<uint32_t, 3> tiled_coordinates_of(uint32_t index, const std::array<uint32_t, 3>& size) {
    if (size[0] % 2 != 0 || size[1] % 2 != 0)
        return coordinates_of(index, size);
    const uint32_t width = size[0] % 4 == 0 ? 4 : 2, height = size[1] % 4 == 0 ? 4 : 2;
    const auto tile = coordinates_of(index / (width * height), {size[0] / width, size[1] / height, size[2]});
    const auto quad = coordinates_of(index % (width * height) / 4, {width / 2, height / 2, 1});
    return {width * tile[0] + 2 * quad[0] + index % 2, height * tile[1] + 2 * quad[1] + index / 2 % 2, tile[2]};
}

// The invocations of a workgroup, if it fits the core.
uint32_t checked_invocations(const ShaderState& shader, const Dispatch& dispatch) {
    if (shader.wave_lanes != single_wave_lanes && shader.wave_lanes != double_wave_lanes)
        fail(ErrorKind::InvalidInput, "a wave has 64 or 128 lanes, not {}", shader.wave_lanes);
    const uint32_t max_invocations = shader.core.max_waves * shader.wave_lanes;
    if (volume_of(dispatch.local_size) > max_invocations || dispatch.shared_bytes > shader.core.shared_bytes)
        fail(ErrorKind::Limit, "a workgroup has at most {} invocations and {} bytes of shared memory", max_invocations,
             shader.core.shared_bytes);
    if (shader.private_bytes > shader.core.private_bytes)
        fail(ErrorKind::Limit, "an invocation has at most {} bytes of private memory", shader.core.private_bytes);
    return uint32_t(volume_of(dispatch.local_size));
}

} // namespace

WorkgroupRunner::WorkgroupRunner(ShaderState& shader, const Dispatch& dispatch, runtime::Memory& memory,
                                 runtime::Counters& counters)
    : shader_(shader), dispatch_(dispatch), counters_(counters), invocations_(checked_invocations(shader, dispatch)),
      shared_("shared memory", 0, dispatch.shared_bytes,
              counters.trap_undefined ? runtime::Fill::Undefined : runtime::Fill::Zero) {
    for (uint32_t invocation = 0; invocation < invocations_; ++invocation) {
        const std::array<uint32_t, 3> id = dispatch.tiles_invocations
                                               ? tiled_coordinates_of(invocation, dispatch.local_size)
                                               : coordinates_of(invocation, dispatch.local_size);
        for (unsigned axis = 0; axis < 3; ++axis)
            local_ids_[axis].push_back(id[axis]);
    }
    const uint32_t waves = shader.program->has_barrier ? divide_up(invocations_, shader.wave_lanes) : 1;
    waves_.reserve(waves);
    for (uint32_t i = 0; i < waves; ++i)
        waves_.emplace_back(memory, counters);
}

void WorkgroupRunner::start_wave(Wave& wave, uint32_t first_invocation, const std::array<uint32_t, 3>& workgroup) {
    const uint32_t lanes = std::min(invocations_ - first_invocation, shader_.wave_lanes);
    wave.start(shader_, first_lanes(lanes));
    wave.local_memory = &shared_;
    for (unsigned axis = 0; axis < 3; ++axis) {
        if (dispatch_.workgroup_id_register < no_register)
            wave.set_input({uint8_t(dispatch_.workgroup_id_register + axis), false, 0}, {&workgroup[axis], 1});
        if (dispatch_.local_id_register < no_register)
            wave.set_input({uint8_t(dispatch_.local_id_register + axis), false, 0},
                           std::span(local_ids_[axis]).subspan(first_invocation, lanes));
    }
}

// Runs each wave up to its next barrier, in rounds. On the hardware, waves that do not all fit in the core would wait
// for each other for ever, so that is a fault.
void WorkgroupRunner::run_together() {
    const uint32_t resident = std::min(shader_.core.waves_by_registers(shader_.full_registers, shader_.wave_lanes),
                                       shader_.core.waves_by_branch_stack(granted_branch_stack(shader_.branch_stack)));
    std::vector<Wave*> running;
    running.reserve(waves_.size());
    for (Wave& wave : waves_)
        running.push_back(&wave);
    for (const uint64_t before = counters_.executed_instructions; !running.empty();) {
        counters_.check_steps(counters_.executed_instructions - before);
        std::erase_if(running, [](Wave* wave) { return wave->run() != Wave::Stop::Barrier; });
        if (running.size() > resident)
            fail(ErrorKind::Fault, "{} waves meet at a barrier, but their registers and branch stack let only {} in",
                 running.size(), resident);
    }
}

void WorkgroupRunner::run(uint64_t workgroup) {
    const std::array<uint32_t, 3> id = coordinates_of(workgroup, dispatch_.workgroups);
    const bool together = shader_.program->has_barrier;
    counters_.workgroup = id;
    shared_.reuse(counters_.trap_undefined);
    for (uint32_t first = 0; first < invocations_; first += shader_.wave_lanes) {
        Wave& wave = waves_[together ? first / shader_.wave_lanes : 0];
        start_wave(wave, first, id);
        if (!together)
            wave.run();
    }
    if (together)
        run_together();
}

void run_dispatch(ShaderState& shader, const Dispatch& dispatch, runtime::Memory& memory, runtime::Counters& counters) {
    WorkgroupRunner runner(shader, dispatch, memory, counters);
    for (uint64_t workgroup = 0; double(workgroup) < volume_of(dispatch.workgroups); ++workgroup)
        runner.run(workgroup);
}

} // namespace tepui::adreno

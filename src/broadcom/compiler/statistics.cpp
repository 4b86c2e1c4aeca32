// The figures of Mesa's shader-db line, counted as Mesa counts them so that the two compilers can be compared.
#include <algorithm>

#include "broadcom/compiler/emit.h"
#include "broadcom/qpu/estimate.h"
#include "util/text.h"

namespace tepui::v3d {
namespace {

uint32_t count_stalls(const qpu::Device& device, const Code& code) {
    uint32_t stalls = 0;
    for (size_t i = 0; i + 1 < code.instructions.size(); ++i)
        stalls += stalls_on_special_function(device, code.instructions[i], code.instructions[i + 1]);
    return stalls;
}

} // namespace

uint32_t counter(const Statistics& statistics, std::string_view name) {
    const auto& counters = statistics.counters;
    return std::find_if(counters.begin(), counters.end(), [name](const Counter& entry) { return entry.name == name; })
        ->value;
}

void gather_statistics(const qpu::Device& device, const ThreadChoice& choice, const mir::Allocation& allocation,
                       const Code& code, const Launch& launch, Statistics& statistics) {
    const auto count = [&](auto holds) {
        return uint32_t(std::count_if(code.instructions.begin(), code.instructions.end(), holds));
    };
    statistics.instructions = uint32_t(code.instructions.size());
    statistics.occupancy = launch.threads;
    statistics.scratch_bytes = launch.spill_bytes_per_thread;
    statistics.loops = choice.selection.loops;
    statistics.schedule_mode = choice.mode;
    statistics.counters = {
        {"uniforms", uint32_t(code.uniforms.size() - std::ranges::count(code.uniforms, no_uniform))},
        {"sfu_stalls", count_stalls(device, code)},
        {"nops", count([](const qpu::Instruction& instruction) { return instruction.is_nop(); })},
        {"thread_switch_signals",
         count([](const qpu::Instruction& instruction) { return instruction.has(qpu::sig::Thrsw); })},
        {"pessimistic_placements", allocation.pessimistic},
        {"register_budget", allocation.budget[0]},
    };
}

std::string shader_db_line(const CompiledShader& shader) {
    constexpr const char* stages[] = {"VERTEX", "GEOMETRY", "FRAGMENT", "COMPUTE"};
    const Statistics& s = shader.statistics;
    const uint32_t stalls = counter(s, "sfu_stalls");
    return fmt::format(
        "MESA_SHADER_{}{} shader: {} inst, {} threads, {} loops, {} uniforms, {} max-temps, {}:{} spills:fills, "
        "{} sfu-stalls, {} inst-and-stalls, {} nops",
        stages[unsigned(shader.stage)], shader.binning ? "_BIN" : "", s.instructions, s.occupancy, s.loops,
        counter(s, "uniforms"), s.registers, s.spills, s.fills, stalls, s.instructions + stalls, counter(s, "nops"));
}

} // namespace tepui::v3d

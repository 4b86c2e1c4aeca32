// The figures of Mesa's shader-db line, counted as Mesa counts them, and the listing.
#include <algorithm>

#include "broadcom/compiler/ladder.h"
#include "broadcom/qpu/text.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::v3d {
namespace {

uint32_t count_stalls(const qpu::Device& device, const Code& code) {
    uint32_t stalls = 0;
    for (size_t i = 0; i + 1 < code.instructions.size(); ++i)
        stalls += stalls_on_special_function(device, code.instructions[i], code.instructions[i + 1]);
    return stalls;
}

uint32_t counter(const Statistics& statistics, std::string_view name) {
    const auto& counters = statistics.counters;
    return std::find_if(counters.begin(), counters.end(), [name](const Counter& entry) { return entry.name == name; })
        ->value;
}

std::string describe(const Uniform& uniform) {
    constexpr const char* names[] = {"",
                                     "uniform",
                                     "buffer",
                                     "buffer size",
                                     "texture",
                                     "sampler",
                                     "texture size",
                                     "texture levels",
                                     "texture samples",
                                     "viewport scale",
                                     "viewport depth offset",
                                     "workgroup count",
                                     "shared memory",
                                     "scratch memory",
                                     "framebuffer layers",
                                     "draw parameter",
                                     "wrap modes",
                                     "inverse texture size",
                                     "constant data",
                                     "uniform block",
                                     "texel format",
                                     "16-bit texture",
                                     "all samples",
                                     "workgroup base",
                                     "texture is wide",
                                     "base level"};
    static_assert(std::size(names) == size_t(UniformKind::Count));
    const bool has_resource =
        (uniform.kind >= UniformKind::BufferAddress && uniform.kind <= UniformKind::TextureSamples) ||
        uniform.kind == UniformKind::TextureWrapModes || uniform.kind == UniformKind::TextureInverseSize ||
        uniform.kind >= UniformKind::TexelFormat;
    if (uniform.kind == UniformKind::Constant)
        return fmt::format("0x{:08x} / {:g}", uniform.data, as_float(uniform.data));
    if (has_resource)
        return fmt::format("{} {}[{}], {}", names[unsigned(uniform.kind)], uniform.resource, uniform.element,
                           uniform.data);
    return fmt::format("{}, {}", names[unsigned(uniform.kind)], uniform.data);
}

} // namespace

bool stalls_on_special_function(const qpu::Device& device, const qpu::Instruction& first,
                                const qpu::Instruction& next) {
    return (qpu::info(first.add.op).uses & qpu::use::Sfu) && qpu::effects_of(device, next).reads.has(first.add.dest);
}

Statistics gather_statistics(const qpu::Device& device, const Code& code, const Launch& launch,
                             const CodeFacts& facts) {
    const auto count = [&](auto holds) {
        return uint32_t(std::count_if(code.instructions.begin(), code.instructions.end(), holds));
    };
    Statistics statistics;
    statistics.instructions = uint32_t(code.instructions.size());
    statistics.occupancy = launch.threads;
    statistics.scratch_bytes = launch.spill_bytes_per_thread;
    statistics.registers = facts.peak_values;
    statistics.loops = facts.loops;
    statistics.spills = facts.allocation.spills;
    statistics.fills = facts.allocation.fills;
    statistics.allocator_moves = facts.allocation.moves;
    statistics.schedule_mode = facts.mode;
    statistics.counters = {
        {"uniforms", uint32_t(launch.uniforms.size())},
        {"sfu_stalls", count_stalls(device, code)},
        {"nops", count([](const qpu::Instruction& instruction) { return instruction.is_nop(); })},
        {"thread_switch_signals",
         count([](const qpu::Instruction& instruction) { return instruction.has(qpu::sig::Thrsw); })},
        {"pessimistic_placements", facts.allocation.pessimistic},
        {"register_budget", facts.allocation.budget[0]},
    };
    return statistics;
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

std::string make_listing(const qpu::Device& device, const Code& code, const Launch& launch) {
    std::string text;
    size_t next_uniform = 0;
    for (size_t i = 0; i < code.instructions.size(); ++i) {
        append_format(text, "{:5} {}", i, qpu::print(device, code.instructions[i]));
        if (code.uniforms[i] != no_uniform)
            append_format(text, " ({})", describe(launch.uniforms[next_uniform++]));
        text += '\n';
    }
    return text;
}

} // namespace tepui::v3d

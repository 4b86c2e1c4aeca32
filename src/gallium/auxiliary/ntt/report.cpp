// Turns a translation into what the caller gets: the text, the launch metadata, statistics in the form of Mesa's
// shader-db, and on request an explanation.
#include <algorithm>

#include "gallium/auxiliary/ntt/explain.h"
#include "gallium/auxiliary/ntt/translation.h"
#include "gallium/auxiliary/tgsi/text.h"
#include "util/archive.h"
#include "util/text.h"

namespace tepui::ntt {
namespace {

Statistics statistics_of(const Translation& translation, const tgsi::Limits& limits) {
    const tgsi::Program& program = translation.program;
    const tgsi::Usage& usage = translation.measurement.usage;
    Statistics statistics;
    statistics.instructions = program.instructions.size();
    statistics.registers = program.file_size(tgsi::File::Temporary);
    for (const tgsi::Instruction& instruction : program.instructions) {
        statistics.loops += instruction.opcode == tgsi::Opcode::BGNLOOP;
        statistics.allocator_moves += is_plain_copy(instruction);
    }
    // Mesa reports the size of the largest constant buffer.
    uint32_t constants = 0;
    for (const tgsi::Declaration& entry : program.declarations)
        constants = entry.file == tgsi::File::Constant ? std::max(constants, entry.last + 1) : constants;
    statistics.counters = {
        {"temps", statistics.registers}, {"const", constants}, {"imm", uint32_t(program.immediates.size())}};
    if (limits.count != nullptr)
        statistics.counters.push_back({"alu", usage.alu});
    if (limits.most.indirections != tgsi::unlimited)
        statistics.counters.insert(statistics.counters.end(),
                                   {{"tex", usage.lookups}, {"tex_indirect", usage.indirections}});
    statistics.shader_db_line = fmt::format("{} shader: {} inst, {} loops",
                                            std::array{"VS", "GS", "FS", "CS", "TCS", "TES"}[unsigned(program.stage)],
                                            statistics.instructions, statistics.loops);
    for (const Counter& counter : statistics.counters)
        append_format(statistics.shader_db_line, ", {} {}", counter.value, counter.name);
    return statistics;
}

Explanation explain(const nir::Shader& shader, const Translation& translation, const tgsi::Limits& limits,
                    ScheduleMode mode) {
    Explanation explanation{.pressure = explain_pressure(translation.unallocated, limits, shader.names)};
    explain_code(translation.program, limits, translation.measurement.usage, explanation);
    explanation.decide(
        Decision::Topic::Schedule,
        fmt::format("{} mode: the driver hides latency itself, so only temporaries count", schedule_mode_name(mode)));
    if (const std::optional<tgsi::Refusal>& refusal = translation.measurement.refusal) {
        explanation.refusal = refusal->message;
        explanation.refusal_line = refusal->line;
    }
    return explanation;
}

} // namespace

void blame_indexing(Translation& translation, const tgsi::Limits& limits, const char* indexed) {
    std::optional<tgsi::Refusal>& refusal = translation.measurement.refusal;
    if (refusal && refusal->kind == ErrorKind::Limit && indexed != nullptr)
        refusal = limits.lacks(translation.program.stage,
                               fmt::format("indexed {}; with selects in their place, {}", indexed, refusal->message),
                               refusal->line);
}

CompiledShader report(const nir::Shader& shader, const tgsi::Limits& limits, const Translation& translation,
                      Launch launch, ScheduleMode mode, const CompileOptions& options) {
    if (const std::optional<tgsi::Refusal>& refusal = translation.measurement.refusal; refusal && !options.explain)
        fail_at(shader.place(refusal->line), refusal->kind, "{}", refusal->message);
    const std::string text = tgsi::print(translation.program);
    if (options.validate)
        tgsi::parse(text);
    launch.constant_slots = translation.constant_slots;
    launch.integers_as_floats = !limits.has_integers();
    CompiledShader compiled{
        shader.stage(), false, {text.begin(), text.end()}, to_archive(launch), statistics_of(translation, limits)};
    compiled.statistics.schedule_mode = mode;
    for (const tgsi::Instruction& instruction : translation.program.instructions)
        compiled.source_lines.push_back(instruction.line);
    compiled.listing = options.listing ? text : std::string();
    if (options.explain)
        compiled.explanation = std::make_shared<Explanation>(explain(shader, translation, limits, mode));
    return compiled;
}

} // namespace tepui::ntt

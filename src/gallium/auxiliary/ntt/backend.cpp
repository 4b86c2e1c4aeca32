// The passes from linked nir to TGSI text, in order.
#include "gallium/auxiliary/ntt/backend.h"

#include <algorithm>

#include "compiler/nir/passes.h"
#include "compiler/nir/scheduling/schedule.h"
#include "gallium/auxiliary/ntt/explain.h"
#include "gallium/auxiliary/ntt/nir_passes.h"
#include "gallium/auxiliary/ntt/virtual_program.h"
#include "gallium/auxiliary/tgsi/text.h"
#include "gallium/drivers/drivers.h"
#include "util/archive.h"
#include "util/text.h"

namespace tepui::ntt {
namespace {

// Pressure is counted in channels of temporaries. What is read in place, or written straight to an output, takes none.
class ChannelWeights final : public nir::ScheduleCallbacks {
public:
    explicit ChannelWeights(const nir::Shader& shader) : in_temporary_(shader.size()) {
        for (const nir::Instr& instr : shader.instrs)
            for (const nir::Value source : shader.sources(instr))
                for (unsigned i = 0; source && i < source.components(); ++i)
                    if (instr.op != nir::Op::store_output && instr.op != nir::Op::vec)
                        in_temporary_[shader.scalar(source, i).index()] = true;
    }

    uint32_t latency(const nir::Shader&, nir::InstrId) const override { return 0; }
    uint32_t weight(const nir::Shader& shader, nir::InstrId index) const override {
        const nir::Instr& holder = shader.def(peel_modifiers(shader, nir::Value(index)).value);
        const bool modified = &holder != &shader[index];
        return (in_temporary_[index] || modified) && !is_direct_load(shader, holder) ? 1 : 0;
    }
    bool is_modifier(const nir::Shader& shader, nir::InstrId index) const override {
        return shader[index].op == nir::Op::fneg || shader[index].op == nir::Op::fabs;
    }

private:
    std::vector<bool> in_temporary_;
};

struct Translation {
    tgsi::Program program;
    Launch launch;
    tgsi::Measurement measurement;
    VirtualProgram unallocated; // only to be explained
};

// One stage on its way.
struct Job {
    nir::Shader& shader;
    tgsi::Limits limits;
    Launch launch;
    const char* indexed = nullptr; // what lower_indexing() made selects of
};

Job begin_job(nir::Shader& shader, const tgsi::Limits& limits, const VariantKey& key) {
    Job job{shader, limits};
    job.launch.constant_data_slot = divide_up(shader.interface.uniform_bytes, 16);
    job.launch.integers_as_floats = !limits.has_integers();
    if (!limits.modern_operands)
        job.indexed = lower_indexing(shader, limits);
    if (job.limits.interpolators) {
        job.limits.interpolators->spare_colors_take_generics &= !key.flat_shade;
        lower_fragment_state(shader, limits, job.launch);
    }
    return job;
}

Semantics fit_varyings(nir::Shader& vertex, nir::Shader& fragment, const tgsi::Limits& vertex_limits,
                       const tgsi::Limits& fragment_limits, const VariantKey& key) {
    if (!fragment_limits.interpolators)
        return {};
    undo_perspective(vertex, fragment);
    if (!vertex_limits.modern_operands)
        clip_by_discarding(vertex, fragment, key.clip_planes);
    if (fragment_limits.lookups_in_phases)
        place_coordinates(vertex, fragment);
    return assign_colors(vertex, fragment, *fragment_limits.interpolators, key);
}

void shape_for_tgsi(nir::Shader& shader, const tgsi::Limits& limits, const Launch& launch) {
    lower_operations(shader, limits);
    lower_loads(shader, limits, launch.constant_data_slot);
    if (launch.integers_as_floats) {
        nir::remove_dead_code(shader);
        lower_integers(shader, limits, launch.constant_data_slot);
    }
    split_vectors(shader);
    nir::remove_dead_code(shader);
    nir::fuse_multiply_add(shader);
    merge_scalars(shader);
    nir::remove_dead_code(shader);
    nir::fuse_multiply_add(shader);
    split_stores(shader);
    nir::remove_dead_code(shader);
    nir::sink_instructions(shader);
    nir::remove_dead_code(shader);
}

Translation allocate_and_finish(const VirtualProgram& program, const tgsi::Limits& limits, const Launch& launch,
                                bool pack, const CompileOptions& options) {
    Liveness liveness = find_liveness(program);
    const Webs webs = coalesce(program, std::move(liveness.channels), limits);
    const Allocation allocation = allocate(program, webs, liveness.arrays, pack);
    if (options.validate)
        check_allocation(program, allocation);
    Translation result{{}, launch};
    result.program = finish(program, allocation, limits, result.launch);
    result.measurement = tgsi::measure(result.program, limits);
    if (options.explain)
        result.unallocated = program;
    return result;
}

// The fewest phases come first. If they hold too many results at once, spare phases are spent on smaller groups.
Translation fit_phases(const VirtualProgram& program, const tgsi::Limits& limits, const Launch& launch, bool pack,
                       const CompileOptions& options) {
    Translation ungrouped = allocate_and_finish(program, limits, launch, pack, options);
    if (ungrouped.measurement.usage.lookups > limits.most.lookups)
        return ungrouped;
    std::optional<Translation> fewest_phases;
    for (const Grouping grouping :
         {Grouping{false}, {true}, {false, limits.most.temporaries * 3 / 4}, {false, limits.most.temporaries / 2}}) {
        VirtualProgram grouped = program;
        group_lookups(grouped, grouping);
        Translation result = allocate_and_finish(grouped, limits, launch, pack, options);
        if (!result.measurement.refusal)
            return result;
        if (!fewest_phases)
            fewest_phases = std::move(result);
    }
    return ungrouped.measurement.refusal ? *fewest_phases : ungrouped;
}

Translation translate(const nir::Shader& shader, const tgsi::Limits& limits, const Semantics& semantics, Launch launch,
                      const CompileOptions& options) {
    VirtualProgram program = select(shader, limits, semantics, launch);
    if (limits.absolute != tgsi::Absolute::Free)
        expand_absolutes(program);
    const auto fit = limits.lookups_in_phases ? fit_phases : allocate_and_finish;
    const bool pack = !options.stress.skip_optimistic_ra;
    Translation result = fit(program, limits, launch, pack, options);
    // Packing makes swizzles, which r300 may have to pay for.
    if (result.measurement.refusal && pack && limits.lookups_in_phases)
        if (Translation unpacked = fit(program, limits, launch, false, options); !unpacked.measurement.refusal)
            return unpacked;
    return result;
}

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
    statistics.shader_db_line =
        fmt::format("{} shader: {} inst, {} loops", std::array{"VS", "GS", "FS", "CS"}[unsigned(program.stage)],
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

CompiledShader compile_stage(const Job& job, const Semantics& semantics, const CompileOptions& options) {
    nir::Shader& shader = job.shader;
    const tgsi::Limits& limits = job.limits;
    shape_for_tgsi(shader, limits, job.launch);

    const ScheduleMode mode = options.stress.fallback_scheduler ? ScheduleMode::Fallback : ScheduleMode::Pressure;
    const ChannelWeights weights(shader);
    const nir::Schedule schedule = nir::Scheduler(shader, weights).run(mode);
    nir::apply_schedule(shader, schedule);

    Translation translation = translate(shader, limits, semantics, job.launch, options);
    std::optional<tgsi::Refusal>& refusal = translation.measurement.refusal;
    if (refusal && refusal->kind == ErrorKind::Limit && job.indexed != nullptr)
        refusal = {ErrorKind::Unsupported,
                   fmt::format("{} {} shaders have no indexed {}; with selects in their place, {}", limits.chip,
                               stage_name(shader.stage()), job.indexed, refusal->message),
                   refusal->line};
    if (refusal && !options.explain)
        fail_at(shader.place(refusal->line), refusal->kind, "{}", refusal->message);

    const std::string text = tgsi::print(translation.program);
    if (options.validate)
        tgsi::parse(text);
    CompiledShader compiled{shader.stage(),
                            false,
                            {text.begin(), text.end()},
                            to_archive(translation.launch),
                            statistics_of(translation, limits)};
    compiled.statistics.schedule_mode = mode;
    for (const tgsi::Instruction& instruction : translation.program.instructions)
        compiled.source_lines.push_back(instruction.line);
    compiled.listing = options.listing ? text : std::string();
    if (options.explain)
        compiled.explanation = std::make_shared<Explanation>(explain(shader, translation, limits, mode));
    return compiled;
}

class TgsiBackend final : public Backend {
public:
    explicit TgsiBackend(const Chip& chip) : Backend(chip), driver_(gallium::driver_of(chip)) {}

    nir::Tuning tuning(Stage stage, const CompileOptions& options) const override;
    std::vector<CompiledShader> compile(std::span<nir::Shader> stages, const VariantKey& key,
                                        const CompileOptions& options) const override;

private:
    const tgsi::Driver& driver_;
};

nir::Tuning TgsiBackend::tuning(Stage stage, const CompileOptions&) const {
    const tgsi::Limits& limits = driver_.limits(stage);
    nir::Tuning tuning;
    tuning.scalar = false;
    tuning.flatten_cost = 16; // in scalars, of which an instruction does four
    tuning.register_budget = 4 * std::min(limits.most.temporaries, 64U);
    // Where length has no limit, unroll about as much as Mesa does.
    if (limits.count == nullptr)
        tuning.unroll_instructions = 4000;
    tuning.has_loops = tuning.has_branches = limits.has_branches();
    tuning.has_constant_data = limits.indexed_constants;
    tuning.select_array_scalars = limits.modern_operands ? 4 : 4 * limits.most.constants;
    return tuning;
}

std::vector<CompiledShader> TgsiBackend::compile(std::span<nir::Shader> stages, const VariantKey& key,
                                                 const CompileOptions& options) const {
    std::vector<Job> jobs;
    for (nir::Shader& shader : stages)
        jobs.push_back(begin_job(shader, driver_.limits(shader.stage()), key));
    const Semantics semantics =
        jobs.size() == 2 ? fit_varyings(stages[0], stages[1], jobs[0].limits, jobs[1].limits, key) : Semantics();
    std::vector<CompiledShader> compiled;
    compiled.reserve(jobs.size());
    for (const Job& job : jobs)
        compiled.push_back(compile_stage(job, semantics, options));
    return compiled;
}

} // namespace

std::unique_ptr<Backend> make_backend(const Chip& chip) {
    return std::make_unique<TgsiBackend>(chip);
}

} // namespace tepui::ntt

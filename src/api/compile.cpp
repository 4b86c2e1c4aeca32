#include "api/compile.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "compiler/link/check_limits.h"
#include "compiler/link/link.h"
#include "compiler/nir/form/explain.h"
#include "compiler/nir/form/validate.h"
#include "compiler/nir/lowering/lower_robust_access.h"
#include "compiler/nir/pass_runner.h"
#include "compiler/spirv/read.h"

namespace tepui {
namespace {

// Refuses a stage that the chip lacks, or that cannot come after the one before it.
void check_next_stage(const Chip& chip, std::optional<Stage> previous, Stage stage, const Place& place) {
    if (!chip.has_stage(stage))
        fail_at(place, ErrorKind::Unsupported, "{} has no {} shaders", chip.name, stage_name(stage));
    if (previous && (!precedes(*previous, stage) || stage == Stage::Compute))
        fail_at(place, ErrorKind::InvalidInput, "a {} shader cannot join a pipeline that has a {} shader",
                stage_name(stage), stage_name(*previous));
    if (previous == Stage::TessControl && stage != Stage::TessEvaluation)
        fail_at(place, ErrorKind::InvalidInput, "a tessellation control shader needs an evaluation shader after it");
}

void check_wave_size(const Chip& chip, uint32_t wave_size) {
    const uint32_t usual = chip.features.subgroup_size, other = chip.features.other_subgroup_size;
    if (wave_size != 0 && other != 0 && wave_size != usual && wave_size != other)
        fail(ErrorKind::Usage, "{} has waves of {} or {} lanes, not {}", chip.name, other, usual, wave_size);
}

std::vector<nir::Tuning> tunings_of(const Backend& backend, std::span<const nir::Shader> stages,
                                    const CompileOptions& options) {
    std::vector<nir::Tuning> tunings;
    for (const nir::Shader& shader : stages)
        tunings.push_back(backend.tuning(shader.stage(), options));
    return tunings;
}

// Shows the stages to the observer and validates them, as far as the options ask for either.
void finish_step(const char* name, std::span<const nir::Shader> stages, const CompileOptions& options,
                 nir::Strictness strictness = nir::Strictness::Strict) {
    for (const nir::Shader& shader : stages) {
        nir::Passes(options, shader).after(name);
        if (options.validate)
            nir::validate(shader, name, strictness);
    }
}

// To be explained, each stage logs its passes' decisions. Code moves between stages, so they also need one numbering
// of the source files.
void begin_logs(std::span<nir::Shader> stages, const CompileOptions& options) {
    if (!options.explain)
        return;
    for (nir::Shader& shader : stages)
        if (!shader.log)
            shader.log = std::make_shared<DecisionLog>();
    nir::share_source_files(stages);
}

// A stage that has no shader of its own was merged into the next, which gets its decisions too.
void add_logged_decisions(std::span<const nir::Shader> stages, CompiledPipeline& pipeline) {
    std::vector<Decision> logged;
    for (const nir::Shader& stage : stages) {
        logged.insert(logged.end(), stage.log->entries.begin(), stage.log->entries.end());
        for (const CompiledShader& shader : pipeline.shaders) {
            std::vector<Decision>& decisions = shader.explanation->decisions;
            if (shader.stage == stage.stage())
                decisions.insert(decisions.begin(), logged.begin(), logged.end());
        }
        if (pipeline.shader(stage.stage()) != nullptr)
            logged.clear();
    }
}

// Gives spill code its own lines back, and leaves the stored lines as an ordinary compile would.
void resolve_lines(CompiledShader& shader, const std::shared_ptr<SourceTrace>& trace) {
    Explanation& explanation = *shader.explanation;
    const auto resolve = [&](SourceLine line) {
        return line.file() == SourceTrace::spill_file ? explanation.spill_code.at(line.line() - 1) : SpillCode{line};
    };
    for (MachineInstruction& instruction : explanation.code) {
        const SpillCode code = resolve(instruction.line);
        instruction.line = code.line;
        instruction.spill = code.role;
    }
    for (SourceLine& line : shader.source_lines)
        line = trace->plain(resolve(line).line);
    explanation.spill_code.clear();
    explanation.trace = trace;
}

} // namespace

std::vector<nir::Shader> read_stages(const Backend& backend, std::span<const Module> modules,
                                     const CompileOptions& options) {
    std::vector<std::pair<Stage, const Module*>> sorted;
    for (const Module& module : modules)
        sorted.emplace_back(spirv::stage_of(module), &module);
    std::stable_sort(sorted.begin(), sorted.end(),
                     [](const auto& a, const auto& b) { return precedes(a.first, b.first); });
    if (sorted.empty())
        fail(ErrorKind::InvalidInput, "there is no shader to compile");

    std::vector<nir::Shader> stages;
    std::optional<Stage> previous;
    for (const auto& [stage, module] : sorted) {
        check_next_stage(backend.chip(), std::exchange(previous, stage), stage, {module->path});
        const std::shared_ptr<DecisionLog> log = options.explain ? std::make_shared<DecisionLog>() : nullptr;
        if (log && !stages.empty())
            log->trace = stages.back().log->trace;
        stages.push_back(spirv::read(*module, backend.tuning(stage, options), true, log));
    }
    finish_step("read", stages, options, nir::Strictness::AsRead);
    return stages;
}

void optimize_stage(const Backend& backend, nir::Shader& shader, const CompileOptions& options) {
    begin_logs({&shader, 1}, options);
    nir::optimize(shader, backend.tuning(shader.stage(), options));
    finish_step("optimize", {&shader, 1}, options);
}

void lower_stages_for_key(const Backend& backend, std::vector<nir::Shader>& stages, const VariantKey& key,
                          const CompileOptions& options) {
    if (stages.size() > 1 && stages[0].stage() == Stage::Vertex && stages[1].stage() == Stage::TessEvaluation)
        stages.insert(stages.begin() + 1,
                      link::make_control_stage(stages[1], backend.tuning(Stage::TessControl, options), key));
    link::lower_for_key(stages, tunings_of(backend, stages, options), key);
    finish_step("lower-for-key", stages, options);
}

void link_stages(const Backend& backend, std::span<nir::Shader> stages, const CompileOptions& options) {
    begin_logs(stages, options);
    link::link(stages, tunings_of(backend, stages, options));
    finish_step("link", stages, options);
}

std::vector<nir::Shader> prepare_stages(const Backend& backend, std::span<const Module> modules, const VariantKey& key,
                                        const CompileOptions& options) {
    std::vector<nir::Shader> stages = read_stages(backend, modules, options);
    for (nir::Shader& shader : stages) {
        try {
            optimize_stage(backend, shader, options);
        } catch (const Error& error) {
            throw error.in_file(std::ranges::find(modules, shader.stage(), spirv::stage_of)->path);
        }
    }
    lower_stages_for_key(backend, stages, key, options);
    link_stages(backend, stages, options);
    return stages;
}

CompiledPipeline compile_nir(const Backend& backend, std::vector<nir::Shader> stages, const VariantKey& key,
                             const CompileOptions& options) {
    const Chip& chip = backend.chip();
    if (stages.empty())
        fail(ErrorKind::InvalidInput, "there is no shader to compile");
    check_wave_size(chip, options.wave_size);
    chip.check_limit(std::bit_width(key.view_mask), chip.limits.views, "views");
    begin_logs(stages, options);

    CompiledPipeline pipeline{chip.name};
    std::optional<Stage> previous;
    for (nir::Shader& shader : stages) {
        check_next_stage(chip, std::exchange(previous, shader.stage()), shader.stage(), {});
        link::check_limits(chip, shader);
        link::note_fragment_behaviour(shader);
        if (key.robust_buffer_access && !chip.features.checks_bounds)
            nir::Passes(options, shader).run("robust-access", nir::lower_robust_access, shader);
        if (options.print_nir)
            pipeline.nir += (pipeline.nir.empty() ? "" : "\n") + nir::print(shader);
        if (options.explain) {
            nir::log_kept_loops(shader, backend.tuning(shader.stage(), options));
            nir::log_kept_arrays(shader, backend.tuning(shader.stage(), options));
        }
    }

    pipeline.shaders = backend.compile(stages, key, options);
    if (options.explain) {
        add_logged_decisions(stages, pipeline);
        for (CompiledShader& shader : pipeline.shaders)
            resolve_lines(shader, stages.back().log->trace);
    }
    for (nir::Shader& shader : stages)
        pipeline.stages.push_back({std::move(shader.interface), std::move(shader.source_files)});
    if (options.observer)
        options.observer->finish();
    return pipeline;
}

VariantKey with_enabled_distances(VariantKey key) {
    if (key.clip_planes == 0)
        key.clip_planes = 0xff;
    return key;
}

CompiledPipeline compile(const Backend& backend, std::span<const Module> modules, const VariantKey& key,
                         const CompileOptions& options) {
    try {
        std::vector<nir::Shader> stages = prepare_stages(backend, modules, key, options);
        return compile_nir(backend, std::move(stages), modules.front().opengl ? key : with_enabled_distances(key),
                           options);
    } catch (const Error& error) {
        throw error.in_file(modules.empty() ? "" : modules.front().path);
    }
}

} // namespace tepui

#include "api/compile.h"

#include <algorithm>

#include "compiler/link/limits.h"
#include "compiler/link/link.h"
#include "compiler/nir/form/explain.h"
#include "compiler/nir/form/text.h"
#include "compiler/nir/form/validate.h"
#include "compiler/nir/lowering/lower_robust_access.h"
#include "compiler/nir/pass_runner.h"
#include "compiler/spirv/read.h"

namespace tepui {
namespace {

struct StageModule {
    Stage stage;
    const Module* module;
};

std::vector<StageModule> sort_by_stage(const Backend& backend, std::span<const Module> modules) {
    std::vector<StageModule> sorted;
    for (const Module& module : modules)
        sorted.push_back({spirv::stage_of(module), &module});
    std::stable_sort(sorted.begin(), sorted.end(),
                     [](const StageModule& a, const StageModule& b) { return precedes(a.stage, b.stage); });
    if (sorted.empty())
        fail(ErrorKind::InvalidInput, "there is no shader to compile");
    for (size_t i = 0; i < sorted.size(); ++i) {
        const auto [stage, module] = sorted[i];
        if (!backend.chip().has_stage(stage))
            fail_at({module->path}, ErrorKind::Unsupported, "{} has no {} shaders", backend.name(), stage_name(stage));
        if (i != 0 && (stage == sorted[i - 1].stage || stage == Stage::Compute))
            fail_at({module->path}, ErrorKind::InvalidInput, "a {} shader cannot join a pipeline that has a {} shader",
                    stage_name(stage), stage_name(sorted[i - 1].stage));
    }
    return sorted;
}

nir::Shader read_and_optimize(const Module& module, const nir::Tuning& tuning, const VariantKey& key,
                              const CompileOptions& options) {
    try {
        nir::Shader shader = spirv::read(module, tuning, key);
        const nir::Passes passes(options, shader);
        passes.after("read");
        if (options.validate)
            nir::validate(shader, "reading SPIR-V", nir::Strictness::AsRead);
        if (options.explain)
            shader.log = std::make_shared<DecisionLog>();
        passes.run("optimize", nir::optimize, shader, tuning);
        if (options.validate)
            nir::validate(shader, "optimising");
        return shader;
    } catch (const Error& error) {
        throw error.in_file(module.path);
    }
}

void note_fragment_behaviour(nir::Shader& shader) {
    FragmentInfo& info = shader.interface.fragment;
    info.has_side_effects = info.depends_on_position = false;
    for (const nir::Instr& instr : shader.instrs) {
        const nir::Memory memory = instr.info().memory;
        info.has_side_effects |=
            instr.has(nir::trait::writes) && (memory == nir::Memory::Buffer || memory == nir::Memory::Image);
        info.depends_on_position |= instr.has(nir::trait::convergent) || instr.op == nir::Op::load_frag_coord ||
                                    instr.op == nir::Op::load_point_coord || instr.op == nir::Op::load_sample_mask_in ||
                                    instr.op == nir::Op::load_subgroup_invocation;
    }
}

// Only OpenGL has to enable a clip distance. Elsewhere, all that a shader writes apply unless the key picks some.
VariantKey with_enabled_distances(VariantKey key, std::span<const Module> modules) {
    if (key.clip_planes == 0 && !modules.front().opengl)
        key.clip_planes = 0xff;
    return key;
}

void log_what_is_left(const Backend& backend, std::span<nir::Shader> stages, const CompileOptions& options) {
    for (const nir::Shader& shader : stages) {
        nir::log_kept_loops(shader, backend.tuning(shader.stage(), options));
        nir::log_kept_arrays(shader, backend.tuning(shader.stage(), options));
    }
}

// A stage that has no shader of its own was merged into the next.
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

} // namespace

std::vector<nir::Shader> prepare_stages(const Backend& backend, std::span<const Module> modules, const VariantKey& key,
                                        const CompileOptions& options) {
    std::vector<nir::Shader> stages;
    std::vector<nir::Tuning> tunings;
    for (const StageModule& entry : sort_by_stage(backend, modules)) {
        tunings.push_back(backend.tuning(entry.stage, options));
        stages.push_back(read_and_optimize(*entry.module, tunings.back(), key, options));
    }
    if (stages.front().stage() == Stage::Compute)
        return stages;

    if (options.explain)
        nir::share_source_files(stages);
    link::link(stages, tunings, key);
    if (stages.back().stage() == Stage::Fragment)
        note_fragment_behaviour(stages.back());
    for (const nir::Shader& shader : stages) {
        nir::Passes(options, shader).after("link");
        if (options.validate)
            nir::validate(shader, "linking");
    }
    return stages;
}

CompiledPipeline compile_nir(const Backend& backend, std::vector<nir::Shader> stages, const VariantKey& key,
                             const CompileOptions& options) {
    CompiledPipeline pipeline;
    pipeline.target = backend.name();
    const ChipFeatures& features = backend.chip().features;
    if (options.wave_size != 0 && features.other_subgroup_size != 0 && options.wave_size != features.subgroup_size &&
        options.wave_size != features.other_subgroup_size)
        fail(ErrorKind::Usage, "{} has waves of {} or {} lanes, not {}", backend.name(), features.other_subgroup_size,
             features.subgroup_size, options.wave_size);
    for (nir::Shader& shader : stages) {
        link::check_limits(backend.chip(), shader);
        if (key.robust_buffer_access && !backend.chip().features.checks_bounds)
            nir::Passes(options, shader).run("robust-access", nir::lower_robust_access, shader);
        if (options.print_nir)
            pipeline.nir += (pipeline.nir.empty() ? "" : "\n") + nir::print(shader);
    }
    if (options.explain)
        log_what_is_left(backend, stages, options);
    pipeline.shaders = backend.compile(stages, key, options);
    if (options.explain)
        add_logged_decisions(stages, pipeline);
    for (nir::Shader& shader : stages)
        pipeline.stages.push_back({std::move(shader.interface), std::move(shader.source_files)});
    if (options.observer)
        options.observer->finish();
    return pipeline;
}

CompiledPipeline compile(const Backend& backend, std::span<const Module> modules, const VariantKey& key,
                         const CompileOptions& options) {
    try {
        std::vector<nir::Shader> stages = prepare_stages(backend, modules, key, options);
        return compile_nir(backend, std::move(stages), with_enabled_distances(key, modules), options);
    } catch (const Error& error) {
        throw error.in_file(modules.empty() ? "" : modules.front().path);
    }
}

} // namespace tepui

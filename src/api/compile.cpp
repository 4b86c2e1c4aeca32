#include "api/compile.h"

#include <algorithm>

#include "compiler/link/link.h"
#include "compiler/nir/text.h"
#include "compiler/nir/validate.h"
#include "compiler/spirv/spirv.h"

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
                     [](const StageModule& a, const StageModule& b) { return a.stage < b.stage; });
    if (sorted.empty())
        fail(ErrorKind::InvalidInput, "there is no shader to compile");
    for (size_t i = 0; i < sorted.size(); ++i) {
        const auto [stage, module] = sorted[i];
        if (!backend.has_stage(stage))
            fail_at({module->path}, ErrorKind::Unsupported, "%s has no %s shaders", backend.name(), stage_name(stage));
        if (i != 0 && (stage == sorted[i - 1].stage || stage == Stage::Compute))
            fail_at({module->path}, ErrorKind::InvalidInput, "a %s shader cannot join a pipeline that has a %s shader",
                    stage_name(stage), stage_name(sorted[i - 1].stage));
    }
    return sorted;
}

nir::Shader read_and_optimize(const Module& module, const nir::Tuning& tuning, const VariantKey& key,
                              const CompileOptions& options) {
    try {
        nir::Shader shader = spirv::read(module, tuning, key);
        if (options.validate)
            nir::validate(shader, "reading SPIR-V", nir::Strictness::AsRead);
        nir::optimize(shader, tuning);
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

    link::link(stages, tunings, key);
    if (stages.back().stage() == Stage::Fragment)
        note_fragment_behaviour(stages.back());
    if (options.validate)
        for (const nir::Shader& shader : stages)
            nir::validate(shader, "linking");
    return stages;
}

CompiledPipeline compile(const Backend& backend, std::span<const Module> modules, const VariantKey& key,
                         const CompileOptions& options) {
    CompiledPipeline pipeline;
    pipeline.target = backend.name();
    try {
        std::vector<nir::Shader> stages = prepare_stages(backend, modules, key, options);
        if (options.print_nir)
            for (const nir::Shader& shader : stages)
                pipeline.nir += (pipeline.nir.empty() ? "" : "\n") + nir::print(shader);
        pipeline.shaders = backend.compile(stages, key, options);
        for (nir::Shader& shader : stages)
            pipeline.stages.push_back({std::move(shader.interface), std::move(shader.source_files)});
    } catch (const Error& error) {
        throw error.in_file(modules.empty() ? "" : modules.front().path);
    }
    return pipeline;
}

} // namespace tepui

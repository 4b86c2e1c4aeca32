#include "driver/program.h"

#include "api/compile.h"
#include "compiler/spirv/read.h"
#include "driver/a6xx/executor.h"
#include "driver/nir/executor.h"
#include "driver/rdna/executor.h"
#include "driver/tgsi/executor.h"
#include "driver/v3d/executor.h"
#include "tepui_config.h"
#include "util/error.h"

namespace tepui::driver {

namespace {

using ExecutorFactory = std::unique_ptr<Executor> (*)(const CompiledPipeline&);

// Each back end's targets, by how their names begin.
ExecutorFactory find_executor_factory([[maybe_unused]] std::string_view target) {
#if TEPUI_HAS_BROADCOM
    if (target.starts_with("v3d"))
        return make_v3d_executor;
#endif
#if TEPUI_HAS_GALLIUM
    if (target == "softpipe" || target == "i915" || target == "r300" || target == "r500")
        return make_tgsi_executor;
#endif
#if TEPUI_HAS_AMD
    if (target.starts_with("gfx"))
        return make_rdna_executor;
#endif
#if TEPUI_HAS_FREEDRENO
    if (target == "a630")
        return make_a6xx_executor;
#endif
    return nullptr;
}

std::unique_ptr<Executor> make_target_executor(const CompiledPipeline& pipeline) {
    const ExecutorFactory factory = find_executor_factory(pipeline.target);
    if (factory == nullptr)
        fail(ErrorKind::Unsupported, "this build has no simulator for {}", pipeline.target);
    return factory(pipeline);
}

Program compile_program(std::string_view target, std::span<const Module> modules, const VariantKey& key,
                        const CompileOptions& options) {
    if (target == nir_target)
        return Program(prepare_stages(interpreter_backend(), modules, key, options));
    if (target != unoptimized_nir_target)
        return Program(compile(find_backend(target), modules, key, options));
    std::vector<nir::Shader> stages;
    for (const Module& module : modules)
        stages.push_back(spirv::read(module, {}, key, false));
    return Program(std::move(stages));
}

} // namespace

void check_runnable(std::string_view target) {
    if (target != nir_target && target != unoptimized_nir_target)
        find_backend(target);
}

Program::Program(std::string_view target, std::span<const Module> modules, const VariantKey& key,
                 const CompileOptions& options)
    : Program(compile_program(target, modules, key, options)) {}

Program::Program(CompiledPipeline pipeline)
    : pipeline_(std::make_unique<CompiledPipeline>(std::move(pipeline))), executor_(make_target_executor(*pipeline_)) {}

Program::Program(std::vector<nir::Shader> stages) : pipeline_(std::make_unique<CompiledPipeline>()) {
    pipeline_->target = nir_target;
    for (const nir::Shader& shader : stages)
        pipeline_->stages.push_back({shader.interface, shader.source_files});
    executor_ = make_nir_executor(std::move(stages));
}

} // namespace tepui::driver

// Chooses how a target is compiled and run. A chip goes through its back end and runs on its family's simulator. The
// two nir targets stop before any back end and run on the interpreter, as references for the others.
#include "driver/program.h"

#include "api/compile.h"
#include "compiler/link/link.h"
#include "compiler/pass_runner.h"
#include "compiler/spirv/read.h"
#include "driver/nir/executor.h"
#include "tepui_config.h"

#if TEPUI_HAS_AMD
#include "driver/rdna/executor.h"
#endif
#if TEPUI_HAS_BROADCOM
#include "driver/v3d/executor.h"
#endif
#if TEPUI_HAS_FREEDRENO
#include "driver/a6xx/executor.h"
#endif
#if TEPUI_HAS_GALLIUM
#include "driver/tgsi/executor.h"
#endif

namespace tepui::driver {

namespace {

std::unique_ptr<Executor> make_target_executor(const CompiledPipeline& pipeline) {
    if (const Backend* backend = backend_named(pipeline.target)) {
        switch (backend->chip().family) {
#if TEPUI_HAS_BROADCOM
        case Family::V3d: return make_v3d_executor(pipeline);
#endif
#if TEPUI_HAS_FREEDRENO
        case Family::Adreno: return make_a6xx_executor(pipeline);
#endif
#if TEPUI_HAS_AMD
        case Family::Rdna: return make_rdna_executor(pipeline);
#endif
#if TEPUI_HAS_GALLIUM
        case Family::Tgsi: return make_tgsi_executor(pipeline);
#endif
        default: break;
        }
    }
    fail(ErrorKind::Unsupported, "this build has no simulator for {}", pipeline.target);
}

Program compile_program(std::string_view target, std::span<const Module> modules, const VariantKey& key,
                        const CompileOptions& options) {
    std::vector<nir::Shader> stages;
    if (target == nir_target) {
        stages = prepare_stages(interpreter_backend(), modules, key, options);
        link::note_fragment_behaviour(stages.back());
    } else if (target == unoptimized_nir_target) {
        for (const Module& module : modules)
            link::settle_key_uses(stages.emplace_back(spirv::read(module, {}, false)), key);
    } else {
        return Program(compile(find_backend(target), modules, key, options));
    }
    if (options.observer)
        options.observer->finish();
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

// The RDNA back end under tepui's own binding ABI: its passes on nir, in the order in which they run. generate.cpp has
// those that follow.
#include "amd/compiler/backend.h"

#include "amd/compiler/abi/lower_abi.h"
#include "amd/compiler/abi/primitive_shader.h"
#include "amd/compiler/generate.h"
#include "amd/compiler/lower.h"
#include "amd/compiler/statistics.h"
#include "compiler/codegen/mir_passes.h"
#include "compiler/nir/form/validate.h"
#include "compiler/nir/pass_runner.h"
#include "util/archive.h"

namespace tepui::rdna {
namespace {

// `parts` are one shader, or those that merge_geometry() has made. `interface` is that of the stage.
CompiledShader compile_program(const Chip& chip, std::span<nir::Shader> parts, const Interface& interface,
                               const VariantKey& key, const CompileOptions& options, ShaderLaunch& launch) {
    CompiledShader shader{.stage = interface.stage};
    const Occupancy occupancy(chip, interface.stage, launch.wave_size, group_threads(interface, launch));
    for (nir::Shader& part : parts) {
        lower_resources(part, options);
        const ScheduleMode mode =
            nir::Passes(options, part).run("order-for-pressure", order_for_pressure, part, occupancy, options);
        shader.statistics.schedule_mode = std::max(shader.statistics.schedule_mode, mode);
    }
    const Arguments arguments = lower_abi(parts, chip, key, launch);
    for (const nir::Shader& part : parts)
        nir::Passes(options, part).after("lower-abi");
    std::optional<nir::Shader> primitive_shader;
    if (interface.stage == Stage::Vertex || interface.stage == Stage::Geometry) {
        primitive_shader = make_primitive_shader(parts, launch);
        nir::Passes(options, *primitive_shader).after("make-primitive-shader");
    }
    const nir::Shader& program = primitive_shader ? *primitive_shader : parts.back();
    if (options.validate)
        nir::validate(program, "lower-abi");

    const Generated generated = generate_code(program, arguments, occupancy, options, launch, shader);
    count_statistics(generated.code, launch, occupancy, generated.selection, generated.allocation, shader.statistics);
    if (Explanation* const explanation = codegen::explanation_of(shader, options)) {
        explanation->occupancy = explain_occupancy(occupancy, launch, generated.vgprs_needed);
        explanation->code = explain_code(shader, launch.wave_size);
    }
    shader.launch = to_archive(launch);
    return shader;
}

class RdnaBackend : public Backend {
public:
    using Backend::Backend;

    nir::Tuning tuning(Stage, const CompileOptions&) const override { return rdna_tuning; }

    std::vector<CompiledShader> compile(std::span<nir::Shader> stages, const VariantKey& key,
                                        const CompileOptions& options) const override {
        std::vector<CompiledShader> shaders;
        uint32_t parameters = 0; // that the stage before exports
        for (size_t i = 0; i < stages.size(); ++i) {
            // A vertex shader that feeds a geometry shader becomes a part of it.
            const nir::Shader* const next = i + 1 < stages.size() ? &stages[i + 1] : nullptr;
            if (next && next->stage() == Stage::Geometry)
                continue;
            const uint32_t wave_size = options.wave_size != 0 ? options.wave_size : chip().features.subgroup_size;
            ShaderLaunch launch = begin_launch(stages[i], next, key, wave_size, parameters);
            std::vector<nir::Shader> merged;
            if (stages[i].stage() == Stage::Geometry) {
                merged = merge_geometry(i != 0 ? &stages[i - 1] : nullptr, stages[i], chip(), launch);
                for (const nir::Shader& part : merged)
                    nir::Passes(options, part).after("merge-geometry");
            }
            const std::span<nir::Shader> parts = merged.empty() ? stages.subspan(i, 1) : merged;
            shaders.push_back(compile_program(chip(), parts, stages[i].interface, key, options, launch));
            parameters = launch.parameters;
        }
        return shaders;
    }
};

} // namespace

std::unique_ptr<Backend> make_backend(const Chip& chip) {
    return std::make_unique<RdnaBackend>(chip);
}

} // namespace tepui::rdna

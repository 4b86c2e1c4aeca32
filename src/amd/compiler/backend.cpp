// The RDNA back end's passes, in the order in which they run. Each runs once: occupancy is settled from the measured
// register pressure before allocation, so nothing is ever retried.
#include "amd/compiler/backend.h"

#include "amd/compiler/abi/lower_abi.h"
#include "amd/compiler/lower.h"
#include "amd/compiler/statistics.h"
#include "compiler/codegen/mir_passes.h"
#include "compiler/nir/form/validate.h"
#include "compiler/nir/pass_runner.h"
#include "util/archive.h"

namespace tepui::rdna {
namespace {

constexpr nir::Tuning rdna_tuning{.pack_uniforms = true,
                                  .unroll_iterations = 64,
                                  .register_budget = 128,
                                  .flatten_cost = 8,
                                  .select_array_scalars = 64};

// `parts` are one shader, or those that merge_geometry() has made. `interface` is that of the stage.
CompiledShader compile_program(const Chip& chip, std::span<nir::Shader> parts, const Interface& interface,
                               const VariantKey& key, const CompileOptions& options, ShaderLaunch& launch) {
    CompiledShader shader{.stage = interface.stage};
    const Occupancy occupancy(chip, interface, launch);

    std::vector<std::string> names;
    uint32_t array_bytes = 0;
    for (nir::Shader& part : parts) {
        lower_for_selection(part, rdna_tuning, options);
        const ScheduleMode mode =
            nir::Passes(options, part).run("order-for-pressure", order_for_pressure, part, occupancy, options);
        shader.statistics.schedule_mode = std::max(shader.statistics.schedule_mode, mode);
        array_bytes = std::max(array_bytes, part.scratch_bytes);
        if (options.explain)
            names.insert(names.end(), part.names.begin(), part.names.end());
    }
    const Arguments arguments = lower_abi(parts, chip, key, launch);
    for (const nir::Shader& part : parts) {
        nir::Passes(options, part).after("lower-abi");
        if (options.validate)
            nir::validate(part, "lower-abi");
    }

    const mir::Target target = describe_target(launch.wave_size);
    mir::Program program(target);
    const Selection selection = select_instructions(parts, chip, arguments, launch, program);
    const codegen::MirPasses mir_passes(
        options, shader.stage, {.bank = VgprBank, .unit = "VGPRs", .names = names, .opcode_text = opcode_text});
    const mir::Pressure pressure = mir_passes.prepare(program);
    mir_passes.report_pressure(program, pressure, shader);
    const RegisterBudget budget = choose_budget(pressure, selection, occupancy, options);
    mir_passes.schedule(program, LatencyModel(launch.wave_size), budget.for_scheduling);
    const mir::Allocation allocation = mir_passes.allocate(program, budget.for_allocation, shader);
    const Layout layout = lay_out(allocation, selection, array_bytes, occupancy, launch);
    if (options.stress.min_threads)
        launch.vgprs = std::max(launch.vgprs, occupancy.allocated_vgprs(budget.for_allocation[VgprBank]));

    MachineCode code = lower_to_hardware(program, arguments, layout, launch.wave_size);
    const PassRunner passes(options, shader.stage, [&] { return print(code); });
    passes.after("lower-to-hardware");
    passes.run("merge-neighbours", merge_neighbours, code);
    passes.run("shorten-encodings", shorten_encodings, code);
    passes.run("insert-waits", insert_waits, code);
    passes.run("rotate-loops", rotate_loops, code);
    passes.run("form-clauses", form_clauses, code);
    passes.run("resolve-branches", resolve_branches, code);
    encode_shader(code, options, shader);

    count_statistics(code, launch, occupancy, selection, allocation, shader.statistics);
    if (Explanation* const explanation = codegen::explanation_of(shader, options)) {
        explanation->occupancy = explain_occupancy(occupancy, launch, budget.vgprs_needed);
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

// The passes of the V3D back end, in order. variants.cpp runs them for each shader of a pipeline.
#include "broadcom/compiler/backend.h"

#include "broadcom/compiler/choose_threads.h"
#include "broadcom/compiler/emit.h"
#include "broadcom/compiler/explain.h"
#include "broadcom/compiler/inputs.h"
#include "broadcom/compiler/lower.h"
#include "broadcom/compiler/print.h"
#include "compiler/nir/lowering/lower_subgroups.h"
#include "compiler/nir/pass_runner.h"

namespace tepui::v3d {
namespace {

class V3dBackend : public Backend {
public:
    using Backend::Backend;

    nir::Tuning tuning(Stage, const CompileOptions&) const override {
        const qpu::Device& device = device_of(chip());
        nir::Tuning tuning;
        tuning.register_budget = register_budget(device, device.min_threads);
        // A branch takes four instructions, and a divergent one runs both arms anyway.
        tuning.flatten_cost = 32;
        return tuning;
    }

    std::vector<CompiledShader> compile(std::span<nir::Shader> stages, const VariantKey& key,
                                        const CompileOptions& options) const override {
        return compile_stages(chip(), stages, key, options, ScheduleCallbacks());
    }
};

// From micro-ops to the final instructions.
Code make_instructions(const CompileOptions& options, const MachineContext& machine, MicroProgram& program) {
    const PassRunner micro_passes(options, machine.stage, [&] { return print(machine, program); });
    micro_passes.after("expand-to-micro-ops");
    find_live_registers(program);
    micro_passes.run("hoist-edge-copies", hoist_edge_copies, program);
    micro_passes.run("finish-switches", finish_switches, machine, program);
    micro_passes.run("fold-magic-moves", fold_magic_moves, machine, program);

    std::vector<PackedBlock> blocks = pack(machine, program);
    PassRunner(options, machine.stage, [&] { return print(machine, blocks); }).after("pack-instructions");
    if (options.validate)
        check_packing(machine, program, blocks);

    Code code = lay_out(machine, program, std::move(blocks));
    PassRunner(options, machine.stage, [&] { return print(machine, code); }).after("lay-out-branches");
    return code;
}

} // namespace

void lower_shader(const CompileContext& context, nir::Shader& shader) {
    const nir::Capabilities chip = capabilities(context, shader);
    const nir::Passes passes(context.options, shader);
    passes.run("open-endless-loops", open_endless_loops, shader);
    nir::lower_to_words(shader, chip, context.options);
    if (shader.stage() == Stage::Fragment && chip.subgroups == nir::SubgroupSupport::Ballots)
        passes.run("lower-votes", nir::lower_votes_to_ballots, shader);
    passes.run("narrow-addresses", narrow_addresses, shader);
    if (shader.stage() != Stage::Compute)
        passes.run("lower-io", lower_io, shader, context);
    passes.run("branch-on-descriptors", branch_on_descriptor_indices, shader);
    passes.run("lower-textures", lower_textures, shader, context.device);
    passes.run("flush-ldexp", flush_ldexp, shader);
    passes.run("order-matrix-sums", order_matrix_sums, shader, context.device);
    nir::shape_memory_accesses(shader, chip, context.options);
    passes.run("lower-bindings", lower_bindings, shader, context);
}

Variant compile_shader(const CompileContext& context, nir::Shader& shader, Launch& launch) {
    nir::finish_lowering(shader, capabilities(context, shader), context.options);
    if (shader.stage() == Stage::Vertex)
        launch.vertex_inputs = lay_out_vertex_inputs(shader, context.chip, launch.vertex_inputs);

    // Scheduling and selection, as often as it takes to settle the thread count. All that follows runs once.
    const mir::Target target = describe_registers(context.device);
    UniformTable uniforms(context.abi);
    ThreadChoice choice = choose_threads(context, target, shader, uniforms, launch);
    mir::Program& selected = choice.selection.program;

    Variant variant;
    CompiledShader& compiled = variant.shader;
    const codegen::MirPasses passes = mir_passes(context.options, shader, selected, uniforms);
    passes.report_pressure(selected, choice.pressure, compiled);
    const mir::Allocation allocation =
        passes.allocate(selected, {register_budget(context.device, choice.threads)}, compiled);

    const MachineContext machine{context.device, shader.stage(), choice.threads, uniforms};
    MicroProgram program = expand(machine, selected, allocation, choice.selection.array_bytes);
    const Code code = make_instructions(context.options, machine, program);

    complete_launch(context, machine, choice, allocation, program, launch);
    note_accesses(program, launch, variant);
    emit(context, machine, code, launch, variant);
    gather_statistics(context.device, choice, allocation, code, launch, compiled.statistics);
    if (compiled.explanation)
        explain(machine, choice, allocation, program, code, *compiled.explanation);
    return variant;
}

std::unique_ptr<Backend> make_backend(const Chip& chip) {
    return std::make_unique<V3dBackend>(chip);
}

} // namespace tepui::v3d

// Occupancy is settled from the measured register pressure and the schedule, so allocation and all that follows run
// once.
#include "amd/compiler/generate.h"

#include "amd/compiler/hide_latency.h"
#include "compiler/codegen/mir_passes.h"
#include "compiler/pass_runner.h"

namespace tepui::rdna {

Generated generate_code(const nir::Shader& program, const Arguments& arguments, const Occupancy& occupancy,
                        const CompileOptions& options, ShaderLaunch& launch, CompiledShader& shader) {
    Generated result;
    const mir::Target target = describe_target(arguments.wave_size);
    mir::Program selected(target);
    result.selection = select_instructions(program, occupancy.chip, arguments, selected);

    const codegen::MirPasses mir_passes(
        options, shader.stage, {.bank = VgprBank, .unit = "VGPRs", .names = program.names, .opcode_text = opcode_text});
    result.pressure = mir_passes.prepare(selected);
    mir_passes.report_pressure(selected, result.pressure, shader);
    const RegisterBudget& budget = result.budget =
        hide_latency(selected, result.pressure, result.selection, occupancy, launch.lds_bytes, options, mir_passes);
    result.allocation = mir_passes.allocate(selected, budget.for_allocation, shader);
    const Layout layout = lay_out(result.allocation, result.selection, program.scratch_bytes, occupancy, launch);
    if (options.stress.min_threads && !result.selection.uses_shared_vgprs)
        launch.vgprs = std::max(launch.vgprs, occupancy.allocated_vgprs(budget.for_allocation[VgprBank]));

    MachineCode& code = result.code = lower_to_hardware(selected, arguments, layout);
    const PassRunner passes(options, shader.stage, [&] { return print(code); });
    passes.after("lower-to-hardware");
    passes.run("merge-neighbours", merge_neighbours, code);
    passes.run("shorten-encodings", shorten_encodings, code);
    const GenerationTraits& chip = traits(code.generation);
    if (chip.has_dual_issue && code.wave_size == 32)
        passes.run("pair-instructions", pair_instructions, code);
    passes.run("insert-waits", insert_waits, code, arguments);
    passes.run("rotate-loops", rotate_loops, code);
    if (chip.has_alu_hazards)
        passes.run("resolve-hazards", resolve_hazards, code);
    passes.run("form-clauses", form_clauses, code);
    if (chip.has_dual_issue)
        passes.run("insert-delays", insert_delays, code);
    passes.run("resolve-branches", resolve_branches, code);
    const std::span<const uint32_t> data = program.interface.constant_data;
    encode_shader(code, program.ops.has(nir::Op::constant_data_address) ? data : data.first(0), options, shader);
    return result;
}

} // namespace tepui::rdna

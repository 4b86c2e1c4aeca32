// The passes of the Adreno back end, in order. pipeline.cpp calls compile_shader() for each shader of a pipeline.
#include "compiler/codegen/mir_passes.h"
#include "compiler/nir/pass_runner.h"
#include "freedreno/ir3/emit.h"
#include "freedreno/ir3/lower.h"
#include "freedreno/ir3/occupancy.h"
#include "freedreno/ir3/selector.h"
#include "freedreno/ir3/statistics.h"
#include "freedreno/isa/assembly.h"

namespace tepui::ir3 {
namespace {

void lower_nir(Context& context) {
    nir::Shader& shader = context.shader;
    const nir::Passes passes(context.options, shader);
    nir::Capabilities capabilities = capabilities_of(context);
    capabilities.before_fusing = [&] { passes.run("hoist-to-preamble", hoist_to_preamble, context); };

    context.has_float16 = shader.ops.has(nir::Op::f2f);
    const nir::OpSet widened = nir::lower_to_words(shader, capabilities, context.options);
    passes.run("lower-subgroups-to-ballots", lower_subgroups, context);
    passes.run("lower-geometry-io", lower_geometry, context);
    if (context.unnests)
        passes.run("unnest-control-flow", unnest_control_flow, shader);
    passes.run("lower-mediump", lower_precision, context);
    passes.run("lower-system-values", lower_system, context, capabilities.missing_alu);
    passes.run("lower-bindings", lower_bindings, context, widened);
    capabilities.goes_to_scratch = choose_arrays_for_scratch(context);
    nir::shape_memory_accesses(shader, capabilities, context.options);
    passes.run("lower-offsets", lower_offsets, shader);
    passes.run("lower-int64", nir::lower_int64, shader); // splitting a global access has added to its address
    nir::finish_lowering(shader, capabilities, context.options);
}

} // namespace

CompiledShader compile_shader(Context& context) {
    CompiledShader result{.stage = context.stage(), .binning = context.binning};
    RegisterPlan registers(context, codegen::explanation_of(result, context.options));

    lower_nir(context);
    result.statistics.schedule_mode =
        nir::Passes(context.options, context.shader).run("nir-schedule", &RegisterPlan::schedule_nir, registers);

    const mir::Target target = describe_target(context.options.stress.tight_registers ? 1 : 4);
    MachineCode code(target);
    const TimingModel timing(code, context.is_wide());
    const codegen::MirPasses mir_passes(context.options, context.stage(),
                                        {.bank = RegisterBank,
                                         .units_per_register = 2,
                                         .names = context.shader.names,
                                         .opcode_text = [&](const mir::Instr& instr) { return code.text_of(instr); }});
    select_instructions(context, code);
    const mir::Pressure pressure = mir_passes.prepare(code.program);
    mir_passes.report_pressure(code.program, pressure, result);
    const mir::Counts budget = registers.choose_budget(pressure, code.has_barrier);
    mir_passes.schedule(code.program, timing, budget_for_scheduling(budget));
    pin_prefetches(code, budget[RegisterBank]);
    const mir::Allocation allocation = mir_passes.allocate(code.program, budget, result);
    mir_passes.schedule_allocated(code.program, timing);

    Listing listing;
    const PassRunner passes(context.options, context.stage(), [&] { return adreno::disassemble(listing.code); });
    passes.run("lay-out-code", [&] { listing = emit_code(context, code, allocation); });
    passes.run("predicate-branches", predicate_branches, listing);
    passes.run("legalize", legalize, listing, context.launch);
    passes.run("merge-repeats", merge_repeats, listing);
    encode_shader(context, listing, result);

    result.statistics.loops = code.loops;
    count_statistics(result, listing, context);
    if (context.options.listing)
        result.listing = describe_shader(listing, context.launch);
    if (result.explanation) {
        result.explanation->occupancy = registers.explain(result.statistics);
        result.explanation->code = explain_code(listing, context.is_wide());
    }
    return result;
}

} // namespace tepui::ir3

// The passes of the Adreno back end, in order. pipeline.cpp calls compile_stage() for each stage of a pipeline.
#include "compiler/codegen/mir_passes.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/pass_runner.h"
#include "compiler/nir/passes.h"
#include "freedreno/ir3/lower.h"
#include "freedreno/ir3/occupancy.h"
#include "freedreno/ir3/selector.h"
#include "freedreno/ir3/statistics.h"
#include "freedreno/ir3/variant.h"
#include "freedreno/isa/assembly.h"

namespace tepui::ir3 {
namespace {

// The passes that a binning variant shares with the whole shader.
void lower_to_hardware(Context& context) {
    nir::Shader& shader = context.shader;
    const nir::Passes passes(context.options, shader);
    nir::Capabilities capabilities = capabilities_of(context);

    context.has_float16 = context.conventions.halves_round_to_nearest.value_or(shader.ops.has(nir::Op::f2f));
    passes.run("flush-half-denormals", flush_half_denormals, shader);
    const nir::OpSet widened = nir::lower_to_words(shader, capabilities, context.options);
    passes.run("lower-subgroups-to-ballots", lower_subgroups, context);
    passes.run("lower-tessellation", lower_tessellation, context);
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
}

// The binning variant finds its inputs where the whole shader has them, and would lose waves to one in a high register.
void keep_inputs_low(const Context& context, MachineCode& code, uint32_t units) {
    const uint32_t vec4s = divide_up(units, units_per_vec4);
    if (!context.conventions.binning_outputs || context.whole != nullptr || context.stage() != Stage::Vertex ||
        context.core.waves_by_registers(vec4s, context.lanes()) == context.core.max_waves)
        return;
    mir::Register next_unit(0);
    for (mir::Operand& input : code.program.defs(code.program.instrs[0])) {
        input = input.fixed(next_unit);
        next_unit += 2 * input.count;
    }
}

Variant generate_code(Context& context) {
    CompiledShader result{.stage = context.stage(), .binning = context.whole != nullptr};
    RegisterPlan registers(context, codegen::explanation_of(result, context.options));

    const nir::Passes nir_passes(context.options, context.shader);
    nir::Capabilities capabilities = capabilities_of(context);
    capabilities.before_fusing = [&] { nir_passes.run("hoist-to-preamble", hoist_to_preamble, context); };
    nir::finish_lowering(context.shader, capabilities, context.options);
    result.statistics.schedule_mode = nir_passes.run("nir-schedule", &RegisterPlan::schedule_nir, registers);

    const mir::Target target = describe_target(context.options.stress.tight_registers ? 1 : 4);
    MachineCode code(target);
    const TimingModel timing(code, context.core, context.is_wide());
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
    keep_inputs_low(context, code, budget[RegisterBank]);
    const mir::Allocation allocation = mir_passes.allocate(code.program, budget, result);
    mir_passes.schedule_allocated(code.program, timing);

    Listing listing;
    const PassRunner passes(context.options, context.stage(), [&] { return adreno::disassemble(listing.code); });
    passes.run("lay-out-code", [&] { listing = emit_code(context, code, allocation); });
    if (context.core.has_scalar_alu)
        passes.run("complete-preamble", complete_preamble, listing, context, code.target_aliases);
    // The idle slots that some chips need after predication cost more than the branches do.
    if (!context.core.idles_after_predication)
        passes.run("predicate-branches", predicate_branches, listing);
    if (code.loops != 0)
        passes.run("repeat-loop-tests", repeat_loop_tests, listing, context.core);
    passes.run("legalize", legalize, listing, context.launch, context.core);
    passes.run("merge-repeats", merge_repeats, listing);
    encode_shader(context, listing, result);

    result.statistics.loops = code.loops;
    count_statistics(result, listing, context);
    if (context.options.listing)
        result.listing = describe_shader(listing, context.launch);
    if (result.explanation) {
        result.explanation->occupancy = registers.explain(result.statistics);
        result.explanation->code = explain_code(listing, context.launch, context.is_wide());
    }
    return {std::move(result), context.launch, std::move(listing)};
}

// `shader` is a copy of the whole shader as lower_to_hardware() left it.
Variant generate_binning_code(const Context& whole, nir::Shader& shader) {
    nir::lower_instructions(shader, {nir::Op::store_output}, [&](nir::Builder&, const nir::Instr& store, nir::Values) {
        return whole.conventions.binning_outputs.value()[store.location()] ? std::nullopt : std::optional(nir::Value());
    });
    nir::remove_dead_code(shader);
    nir::flatten_ifs(shader, whole.tuning);
    Context context(whole, whole.conventions, shader);
    context.whole = &whole.launch;
    context.has_float16 = whole.has_float16;
    context.launch = whole.launch;
    context.launch.inputs.clear();
    context.launch.outputs.clear();
    context.launch.full_registers = 0;
    context.launch.early_preamble = false;
    context.consts.share(whole.consts);
    return generate_code(context);
}

Variants run_passes(Context& context) {
    lower_to_hardware(context);
    if (!context.conventions.binning_outputs)
        return {generate_code(context)};
    nir::Shader copy = context.shader;
    Variant whole = generate_code(context);
    return {std::move(whole), generate_binning_code(context, copy)};
}

} // namespace

// The depth of the branch stack is known only from finished code. In the rare case that it keeps the waves of a
// workgroup from reaching a barrier together, or overflows in a double wave, the shader is compiled again without its
// nesting.
Variants compile_stage(const Settings& settings, const Conventions& conventions, nir::Shader& shader) {
    const adreno::Core& core = settings.core;
    Context context(settings, conventions, shader);
    const uint32_t waves = context.barrier_waves();
    const auto stack_fits = [&](uint32_t entries) {
        return core.waves_by_branch_stack(adreno::granted_branch_stack(entries)) >= waves &&
               (entries < core.branch_stack_entries || context.lanes() == adreno::single_wave_lanes);
    };
    if (shader.stage() != Stage::Compute || stack_fits(core.branch_stack_entries))
        return run_passes(context);
    nir::Shader original = shader;
    Variants nested = run_passes(context);
    if (stack_fits(context.launch.branch_stack))
        return nested;
    shader = std::move(original);
    Context second(settings, conventions, shader);
    second.unnests = true;
    Variants unnested = run_passes(second);
    TEPUI_CHECK(stack_fits(second.launch.branch_stack));
    return unnested;
}

} // namespace tepui::ir3

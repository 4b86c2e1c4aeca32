#include "compiler/nir/lowering/shared_lowering.h"

#include <algorithm>

#include "compiler/nir/form/validate.h"
#include "compiler/nir/lowering/lower_floats.h"
#include "compiler/nir/lowering/lower_subgroups.h"
#include "compiler/nir/pass_runner.h"

namespace tepui::nir {
namespace {

bool multiplies_halves(const Shader& shader) {
    return std::any_of(shader.instrs.begin(), shader.instrs.end(),
                       [](const Instr& instr) { return instr.op == Op::fmul && instr.bit_size == 16; });
}

} // namespace

OpSet lower_to_words(Shader& shader, const Capabilities& chip, const CompileOptions& options) {
    const Passes passes(options, shader);
    // Shared memory that the optimiser has left unused would still limit the occupancy.
    if (shader.stage() == Stage::Compute && !shader.ops.has_any({Op::load_shared, Op::store_shared, Op::atomic_shared}))
        shader.interface.shared_bytes = 0;
    passes.run("lower-float-atomics", lower_float_atomics, shader, chip.has_float_atomic);
    if (chip.has_wide_alu)
        passes.run("expand-doubles", expand_doubles, shader, chip.missing_double_alu);
    else
        passes.run("lower-doubles", lower_doubles, shader);
    // Packing rounds each 16-bit product, after which it can no longer be fused.
    if (chip.has_fma && chip.half_floats == HalfFloats::Packed && multiplies_halves(shader))
        passes.run("fuse", fuse_multiply_add, shader);
    // Accesses come first, while the narrow types still show how wide each one is.
    passes.run("merge-small-accesses", merge_small_accesses, shader, chip.half_accesses);
    const OpSet widened =
        passes.run("lower-small-accesses", lower_small_accesses, shader, chip.word_accesses, chip.half_accesses);
    passes.run("lower-int64", chip.has_wide_alu ? lower_for_wide_alu : lower_int64, shader);
    if (chip.on_narrow_types)
        chip.on_narrow_types();
    passes.run("lower-small-types", lower_small_types, shader, chip.half_floats);
    passes.run("lower-projectors", lower_projectors, shader);
    if (shader.stage() != Stage::Compute)
        return widened;

    if (chip.local_id != LocalId::Both)
        passes.run("lower-local-id",
                   chip.local_id == LocalId::IndexOnly ? lower_local_id_to_index : lower_local_index_to_id, shader);
    // These take 32-bit values only, so they follow the lowering of types.
    if (chip.subgroups == SubgroupSupport::Ballots)
        passes.run("lower-votes", lower_votes_to_ballots, shader);
    else if (chip.subgroups == SubgroupSupport::None)
        passes.run("lower-subgroups-to-shared", lower_subgroups_to_shared, shader, chip.subgroup_size);
    return widened;
}

void shape_memory_accesses(Shader& shader, const Capabilities& chip, const CompileOptions& options) {
    const Passes passes(options, shader);
    // Whichever pass copies the shader next expands these on the way, which usually saves lower_alu() a copy.
    shader.form.lowered.add(chip.missing_alu);
    passes.run("lower-scratch", lower_variables_to_scratch, shader,
               [&](const Variable& variable) { return !chip.goes_to_scratch || chip.goes_to_scratch(variable); });
    passes.run("vectorize", vectorize_memory, shader, chip.is_legal_access);
    if (chip.reads_inputs_first)
        passes.run("sink", sink_instructions, shader);
}

void finish_lowering(Shader& shader, const Capabilities& chip, const CompileOptions& options) {
    const Passes passes(options, shader);
    // Expansions make sums and products of their own, so they come before those are regrouped and fused.
    passes.run("lower-alu", lower_alu, shader, chip.missing_alu);
    passes.run("reassociate", reassociate, shader, Reassociation{chip.has_fma, chip.free_load});
    if (chip.before_fusing)
        chip.before_fusing();
    if (chip.has_fma)
        passes.run("fuse", fuse_multiply_add, shader);
    passes.run("hoist", hoist_invariants, shader, chip.hoisting_budget);
    if (!chip.reads_inputs_first)
        passes.run("sink", sink_instructions, shader);
    // This has no name of its own, since the text that is shown after any pass already leaves dead code out.
    remove_dead_code(shader);
    if (options.validate)
        validate(shader, "lowering");
}

} // namespace tepui::nir

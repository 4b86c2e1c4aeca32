// The optimiser that every shader goes through. The builder already folds, simplifies and numbers values during every
// copy, so this only has to order the passes that change control flow and variables. They run for a bounded number of
// rounds, not to a fixed point.
#include "compiler/nir/optimization/optimize.h"

#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/optimization/merge_ifs.h"
#include "compiler/nir/passes.h"

namespace tepui::nir {
namespace {

// One step can open the way for an earlier one. Real shaders settle in one or two rounds.
constexpr int max_rounds = 4;

// Promotion makes indices constant, which lets further arrays be promoted.
void promote_while_possible(Shader& shader) {
    for (int round = 0; round < max_rounds && shader.ops.has_any({Op::load_var, Op::store_var}); ++round)
        if (!promote_variables(shader))
            return;
}

// Specialisation can leave a kernel that only writes its shared arrays.
void drop_unread_shared(Shader& shader) {
    if (shader.interface.shared_bytes == 0 || !shader.ops.has(Op::store_shared) ||
        shader.ops.has_any({Op::load_shared, Op::atomic_shared}))
        return;
    lower_instructions(shader, {Op::store_shared}, [](Builder&, const Instr&, Values) { return Value(); });
    remove_dead_code(shader);
}

} // namespace

void optimize(Shader& shader, const Tuning& tuning) {
    lower_blocks(shader, tuning.has_loops);
    promote_variables(shader);
    reoptimize(shader, tuning);
}

void reoptimize(Shader& shader, const Tuning& tuning) {
    promote_while_possible(shader);
    // Drops the loop phis that turned out never to change, which may be bounds and steps.
    if (shader.ops.has(Op::loop) && gains_from_copy(shader))
        simplify(shader);
    for (int round = 0; round < max_rounds; ++round) {
        const bool unrolled =
            unroll_loops(shader, tuning, UnrollGoal::FreeArrays) || unroll_loops(shader, tuning, UnrollGoal::Speed);
        if (unrolled)
            promote_while_possible(shader);
        // Selects can fold where phis cannot, and so reveal a trip count.
        const bool flattened = flatten_ifs(shader, tuning);
        if (unrolled)
            merge_ifs(shader);
        if (!shader.ops.has(Op::loop) || !(unrolled || flattened))
            break;
    }
    if (lower_indexed_variables(shader, tuning)) {
        promote_variables(shader);
        flatten_ifs(shader, tuning);
    }
    remove_dead_code(shader);
    drop_unread_shared(shader);
}

} // namespace tepui::nir

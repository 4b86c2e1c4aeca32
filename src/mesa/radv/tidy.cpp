// RADV optimises a shader several times before its back end sees it. tepui repeats most of that, so only the passes
// that RADV's own linking and lowering depend on are run here.
#include "mesa/radv/tidy.h"

#include <utility>

#include "mesa/import/direct.h"
#include "mesa/import/tidy_nir.h"

#include "ac_nir.h"
#include "compiler/nir/nir.h"
#include "compiler/nir/nir_builder.h"
#include "tepui_radv.h"

namespace tepui::mesa {
namespace {

// RADV asks many times. Lowered ray queries compute 64-bit addresses, so most shaders need no walk.
bool traces_rays(const nir_shader& shader) {
    if (shader.info.ray_queries != 0 || (shader.info.bit_sizes_int & 64) == 0)
        return shader.info.ray_queries != 0;
    nir_foreach_block(block, nir_shader_get_entrypoint(&shader)) {
        nir_foreach_instr(instr, block) {
            if (instr->type == nir_instr_type_intrinsic &&
                nir_instr_as_intrinsic(instr)->intrinsic == nir_intrinsic_bvh64_intersect_ray_amd)
                return true;
        }
    }
    return false;
}

void fold_and_sweep(nir_shader* shader) {
    nir_copy_prop(shader);
    nir_opt_constant_folding(shader);
    nir_opt_dce(shader);
}

struct Loops {
    bool any = false, with_continue = false;
};

Loops find_loops(nir_shader* shader) {
    Loops found;
    nir_foreach_block(block, nir_shader_get_entrypoint(shader)) {
        const nir_instr* const last = nir_block_last_instr(block);
        found.any |= block->cf_node.parent->type == nir_cf_node_loop;
        found.with_continue |=
            last != nullptr && last->type == nir_instr_type_jump && nir_instr_as_jump(last)->type == nir_jump_continue;
    }
    return found;
}

bool has_shared_variables(nir_shader* shader) {
    nir_foreach_variable_with_modes(variable, shader, nir_var_mem_shared) {
        return true;
    }
    return false;
}

// Those that a specialisation constant leaves with no turn.
void remove_idle_loops(nir_shader* shader) {
    nir_function_impl* const function = nir_shader_get_entrypoint(shader);
    nir_metadata_require(function, nir_metadata_loop_analysis, nir_variable_mode(0), 0);
    bool has_changed = false;
    nir_foreach_block(block, function) {
        nir_cf_node* const parent = block->cf_node.parent;
        if (parent->type != nir_cf_node_loop || block != nir_loop_first_block(nir_cf_node_as_loop(parent)))
            continue;
        const nir_loop_info& info = *nir_cf_node_as_loop(parent)->info;
        if (info.limiting_terminator == nullptr || !info.exact_trip_count_known || info.max_trip_count != 0)
            continue;
        nir_if& exit = *info.limiting_terminator->nif;
        nir_builder builder = nir_builder_at(nir_before_cf_node(&exit.cf_node));
        nir_src_rewrite(&exit.condition, nir_imm_bool(&builder, !info.limiting_terminator->continue_from_then));
        has_changed = true;
    }
    nir_metadata_preserve(function, nir_metadata_control_flow);
    if (has_changed)
        remove_dead_branches(shader);
}

// RADV's lowering needs constants folded, and its linker needs scalars and no dead inputs. Returns false if Mesa must
// unroll loops: RADV counts a geometry shader's vertices, and before the fragment stage it turns indexing into
// branches.
bool tidy_variables(nir_shader* shader) {
    nir_lower_vars_to_ssa(shader);
    if (shader->info.var_copies_lowered) {
        nir_lower_alu_to_scalar(shader, nullptr, nullptr);
        nir_lower_phis_to_scalar(shader, true);
    }
    remove_dead_branches(shader);
    // RADV's own shaders store a whole vector as the depth, and count on this to leave out its undefined components.
    nir_opt_undef(shader);
    const Loops loops = find_loops(shader);
    // A `continue` puts a loop's increment behind a flag, which hides the counter from tepui.
    for (bool has_changed = !shader->info.var_copies_lowered && loops.with_continue; has_changed;) {
        has_changed = nir_opt_loop(shader);
        remove_dead_branches(shader);
        has_changed |= nir_opt_if(shader, nir_opt_if_optimize_phi_true_false);
        remove_dead_branches(shader);
    }
    // Shared memory is laid out next, so arrays that only a loop with no turn uses must go now.
    if (!shader->info.var_copies_lowered && loops.any && has_shared_variables(shader))
        remove_idle_loops(shader);
    nir_remove_dead_variables(
        shader, nir_variable_mode(nir_var_function_temp | nir_var_shader_in | nir_var_shader_out | nir_var_mem_shared),
        nullptr);
    const bool has_arrays = !exec_list_is_empty(&nir_shader_get_entrypoint(shader)->locals);
    if (shader->info.stage < MESA_SHADER_FRAGMENT && (has_arrays || shader->info.stage == MESA_SHADER_GEOMETRY) &&
        loops.any)
        return false;
    // Loads are merged only if their descriptors are the same value.
    if (shader->info.var_copies_lowered)
        nir_opt_cse(shader);
    return true;
}

// Whether it computes a uniform value, and may do so where no lane needs it.
bool may_run_early(const nir_instr& instr, const nir_def& result) {
    if (result.divergent || instr.type != nir_instr_type_intrinsic)
        return !result.divergent && (instr.type == nir_instr_type_alu || instr.type == nir_instr_type_load_const);
    const nir_intrinsic_op op = nir_instr_as_intrinsic(&instr)->intrinsic;
    return op == nir_intrinsic_load_ubo || op == nir_intrinsic_load_smem_amd || op == nir_intrinsic_load_scalar_arg_amd;
}

// Moves a value of `block`, and what it is made from, before `branch`.
bool hoist(nir_def& value, const nir_block* block, nir_if& branch) {
    nir_instr& instr = *value.parent_instr;
    if (instr.block->index < block->index)
        return true;
    const auto hoist_source = [](nir_src* source, void* data) {
        nir_if& outer = *static_cast<nir_if*>(data);
        return hoist(*source->ssa, nir_if_first_then_block(&outer), outer);
    };
    if (instr.block != block || !may_run_early(instr, value) || !nir_foreach_src(&instr, hoist_source, &branch))
        return false;
    nir_instr_move(nir_before_cf_node(&branch.cf_node), &instr);
    return true;
}

// A shader that culls keeps its uniforms for after the culling, by phis whose other source is undefined. Those would
// take VGPRs. Every subgroup has a vertex, so the loads at the start of the vertex shader are safe for all of its
// waves.
void hoist_kept_uniforms(nir_shader* shader) {
    nir_function_impl* const function = nir_shader_get_entrypoint(shader);
    bool is_analysed = false;
    foreach_list_typed(nir_cf_node, node, node, &function->body) {
        if (node->type != nir_cf_node_if)
            continue;
        nir_if& branch = *nir_cf_node_as_if(node);
        const nir_intrinsic_instr* const condition = nir_src_as_intrinsic(branch.condition);
        if (condition == nullptr || condition->intrinsic != nir_intrinsic_is_subgroup_invocation_lt_amd)
            continue;
        nir_foreach_phi_safe(phi, nir_cf_node_as_block(nir_cf_node_next(node))) {
            if (!nir_src_is_undef(nir_phi_get_src_from_block(phi, nir_if_last_else_block(&branch))->src))
                continue;
            if (!std::exchange(is_analysed, true)) {
                nir_divergence_analysis(shader);
                nir_metadata_require(function, nir_metadata_block_index);
            }
            nir_def& kept = *nir_phi_get_src_from_block(phi, nir_if_last_then_block(&branch))->src.ssa;
            if (hoist(kept, nir_if_first_then_block(&branch), branch))
                nir_def_replace(&phi->def, &kept);
        }
        return;
    }
}

} // namespace

void finish_for_aco(nir_shader* shader) {
    if (!tepui_radv_takes(shader))
        return;
    for (const auto algebra : {nir_opt_algebraic, nir_opt_algebraic_late})
        while (algebra(shader))
            fold_and_sweep(shader);
    nir_divergence_analysis(shader);
    amd_gfx_level level = GFX10_3;
    nir_lower_bit_size(shader, ac_nir_lower_bit_size_callback, &level);
    nir_lower_alu_to_scalar(shader, nullptr, nullptr);
    nir_lower_load_const_to_scalar(shader);
    nir_copy_prop(shader);
    nir_opt_dce(shader);
}

} // namespace tepui::mesa

bool tepui_radv_takes(const nir_shader* shader) {
    return tepui_is_selected() && shader->info.stage <= MESA_SHADER_COMPUTE && !tepui::mesa::traces_rays(*shader);
}

bool tepui_radv_tidy(nir_shader* shader, tepui_radv_point point) {
    using namespace tepui::mesa;
    if (!tepui_radv_takes(shader))
        return false;
    // The importer folds what little the driver makes of probes.
    if (is_probe_shader(*shader)) {
        nir_opt_dce(shader);
        return true;
    }
    if (point == TEPUI_RADV_VARIABLES)
        return tidy_variables(shader);
    fold_and_sweep(shader);
    if (point == TEPUI_RADV_LOWERED && shader->info.stage < MESA_SHADER_FRAGMENT)
        hoist_kept_uniforms(shader);
    return true;
}

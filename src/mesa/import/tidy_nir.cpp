// What stands in for a driver's optimisation loop, whose work tepui does again anyway.
//
// Two things in a driver depend on that loop. It looks descriptors up at compile time, so it needs their indices as
// constants. And it links stages by their variables, so it gains from seeing which outputs are constant and which
// inputs are dead. One round of the cheapest passes serves both, and a shader that needs neither is left alone.
#include "mesa/import/tidy_nir.h"

#include "compiler/nir/nir.h"
#include "tepui_mesa.h"

namespace tepui::mesa {
namespace {

// Whether it is a variable, or an element of one at constant indices.
bool is_fixed_descriptor(const nir_src& source) {
    const nir_deref_instr* deref = nir_src_as_deref(source);
    while (deref != nullptr && deref->deref_type == nir_deref_type_array && nir_src_is_const(deref->arr.index))
        deref = nir_deref_instr_parent(deref);
    return deref != nullptr && deref->deref_type == nir_deref_type_var &&
           nir_deref_mode_is_one_of(deref, nir_var_uniform | nir_var_image);
}

bool has_fixed_descriptors(const nir_instr& instr) {
    if (instr.type == nir_instr_type_tex) {
        const nir_tex_instr& tex = *nir_instr_as_tex(&instr);
        for (unsigned i = 0; i < tex.num_srcs; ++i)
            if (const nir_tex_src_type type = tex.src[i].src_type;
                (type == nir_tex_src_texture_deref || type == nir_tex_src_sampler_deref) &&
                !is_fixed_descriptor(tex.src[i].src))
                return false;
    } else if (instr.type == nir_instr_type_intrinsic) {
        const nir_intrinsic_instr& intrinsic = *nir_instr_as_intrinsic(&instr);
        if (intrinsic.intrinsic == nir_intrinsic_vulkan_resource_index)
            return nir_src_is_const(intrinsic.src[0]);
        // Of the image intrinsics, only those that have not been lowered lack a range base.
        if (nir_intrinsic_has_image_dim(&intrinsic) && !nir_intrinsic_has_range_base(&intrinsic))
            return is_fixed_descriptor(intrinsic.src[0]);
    }
    return true;
}

bool has_fixed_descriptors(nir_shader* shader) {
    nir_foreach_block(block, nir_shader_get_entrypoint(shader)) {
        nir_foreach_instr(instr, block) {
            if (!has_fixed_descriptors(*instr))
                return false;
        }
    }
    return true;
}

} // namespace

void remove_dead_branches(nir_shader* shader) {
    do {
        nir_opt_remove_phis(shader);
        nir_copy_prop(shader);
        nir_opt_constant_folding(shader);
    } while (nir_opt_dead_cf(shader));
    nir_opt_dce(shader);
}

} // namespace tepui::mesa

bool tepui_tidy_nir(nir_shader* shader) {
    using namespace tepui::mesa;
    // The other stages have been linked and optimised by OpenGL's linker before the driver sees them.
    const bool awaits_linking = shader->info.stage != MESA_SHADER_COMPUTE && shader->info.separate_shader;
    if (!awaits_linking && has_fixed_descriptors(shader))
        return true;
    nir_lower_vars_to_ssa(shader);
    // A specialisation constant may rule out the only branch that reads an input.
    remove_dead_branches(shader);
    return has_fixed_descriptors(shader);
}

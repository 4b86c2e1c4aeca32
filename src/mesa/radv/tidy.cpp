// RADV optimises a shader several times before its back end sees it. tepui repeats most of that, so only the passes
// that RADV's own linking and lowering depend on are run here.
#include "mesa/radv/tidy.h"

#include "ac_nir.h"
#include "compiler/nir/nir.h"
#include "tepui_radv.h"

namespace tepui::mesa {
namespace {

bool traces_rays(const nir_shader& shader) {
    nir_foreach_block(block, nir_shader_get_entrypoint(&shader)) {
        nir_foreach_instr(instr, block) {
            if (instr->type == nir_instr_type_intrinsic &&
                nir_instr_as_intrinsic(instr)->intrinsic == nir_intrinsic_bvh64_intersect_ray_amd)
                return true;
        }
    }
    return shader.info.ray_queries != 0;
}

void fold_and_sweep(nir_shader* shader) {
    nir_copy_prop(shader);
    nir_opt_constant_folding(shader);
    nir_opt_dce(shader);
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
    if (point == TEPUI_RADV_VARIABLES || !tepui_radv_takes(shader))
        return false;
    tepui::mesa::fold_and_sweep(shader);
    return true;
}

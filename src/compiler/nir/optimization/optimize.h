// The optimiser that every shader goes through, and the knobs by which a back end steers it.
#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::nir {

struct Tuning {
    bool scalar = true; // see Form::scalar
    bool pack_uniforms = false; // loose uniforms are packed, instead of taking a vec4 slot for each element or column

    // A loop with a constant trip count is unrolled if the result stays within both limits, and if that would not
    // lift the estimated register pressure over the budget. The limits are raised where unrolling frees an array.
    uint32_t unroll_iterations = 32;
    uint32_t unroll_instructions = 800;
    uint32_t register_budget = 64; // 32-bit values
    bool has_loops = true; // if not, every loop with a constant bound is unrolled

    // An `if` whose branches are free of side effects, and cost no more than this together, becomes selects.
    uint32_t flatten_cost = 8;
    bool has_branches = true; // if not, every `if` that can be is flattened, texture lookups included
    bool has_free_ubo_loads = false; // a load at a constant offset is as cheap and as safe as that of a loose uniform

    // An array of at most this many scalars that is indexed at run time becomes selects. Larger ones stay variables,
    // for the back end to keep in indexed registers or to pass to lower_variables_to_scratch().
    uint32_t select_array_scalars = 8;
    // Whether an array that only ever holds constants goes to Interface::constant_data.
    bool has_constant_data = true;
    bool has_byte_dot_products = false; // udot_4x8 and its kin may be built
};

// Takes what the SPIR-V reader built to the strict form of form/shader.h, and simplifies it.
void optimize(Shader& shader, const Tuning& tuning);
// A cheaper round for after linking or lowering has changed an optimised shader.
void reoptimize(Shader& shader, const Tuning& tuning);

} // namespace tepui::nir

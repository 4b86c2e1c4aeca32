// What concerns more than one run of compile_shader(): the stages of a pipeline share the constant file and must agree
// on their vertices, a vertex shader has a binning variant, and a compute shader may need a second attempt.
#include <algorithm>

#include "compiler/link/check_limits.h"
#include "compiler/link/link.h"
#include "freedreno/ir3/backend.h"
#include "freedreno/ir3/context.h"

namespace tepui::ir3 {
namespace {

// The depth of the branch stack is known only from finished code. In the rare case that it keeps the waves of a
// workgroup from reaching a barrier together, or overflows in a double wave, the shader is compiled again without its
// nesting.
CompiledShader compile_kernel(const Settings& settings, nir::Shader& shader) {
    const adreno::Core& core = settings.core;
    Context context(settings, shader, core.stage_const_vec4s);
    const uint32_t waves = context.barrier_waves();
    const auto stack_fits = [&](uint32_t entries) {
        return core.waves_by_branch_stack(adreno::granted_branch_stack(entries)) >= waves &&
               (entries < core.branch_stack_entries || context.lanes() == adreno::single_wave_lanes);
    };
    if (stack_fits(core.branch_stack_entries))
        return compile_shader(context);
    nir::Shader original = shader;
    CompiledShader nested = compile_shader(context);
    if (stack_fits(context.launch.branch_stack))
        return nested;
    shader = std::move(original);
    Context second(settings, shader, core.stage_const_vec4s);
    second.unnests = true;
    CompiledShader unnested = compile_shader(second);
    TEPUI_CHECK(stack_fits(second.launch.branch_stack));
    return unnested;
}

// The rasteriser's storage holds the position, the fragment shader's varyings, and then the other built-in outputs of
// the stage before it. `compiled` is either of the two stages.
void check_varying_room(uint32_t words, const Context& compiled) {
    for (const RegisterBinding& output : compiled.launch.outputs)
        if (compiled.stage() != Stage::Fragment && output.semantic == Semantic::Location &&
            output.location > location::position && output.location <= location::viewport_index)
            words += std::bit_width(unsigned(output.mask));
    compiled.chip.check_limit(words, compiled.chip.limits.varying_components,
                              "components of varyings and built-in outputs");
}

// Goes from the last stage back, since the vertex stage gets the constants that the others leave.
std::vector<CompiledShader> compile_graphics(const Settings& settings, std::span<nir::Shader> stages) {
    std::vector<CompiledShader> shaders;
    uint32_t varying_words = 0;
    uint32_t const_vec4s = settings.core.pipeline_const_vec4s;
    const Interface* geometry = nullptr;
    for (size_t left = stages.size(); left-- > 0;) {
        nir::Shader& shader = stages[left];
        const bool is_vertex = shader.stage() == Stage::Vertex;
        const uint32_t share = is_vertex ? const_vec4s : std::min(settings.core.stage_const_vec4s, const_vec4s / 2);
        if (is_vertex && geometry == nullptr) {
            nir::Shader position_only = link::cut_to_position(shader, tuning_for(Stage::Vertex));
            Context context(settings, position_only, share);
            context.binning = true;
            shaders.push_back(compile_shader(context));
        }
        Context context(settings, shader, share);
        if (shader.stage() == Stage::Geometry)
            geometry = &shader.interface;
        if (geometry != nullptr) {
            context.launch.vertex_stride = 16 * std::max(link::locations_spanned(geometry->inputs), 1U);
            context.primitive_vertices = vertex_count(geometry->geometry.input);
        }
        shaders.push_back(compile_shader(context));
        const_vec4s -= context.launch.const_vec4s;
        if (shader.stage() == Stage::Fragment)
            varying_words = context.launch.varying_words;
        if (!context.is_chained())
            check_varying_room(varying_words, context);
    }
    std::reverse(shaders.begin(), shaders.end());
    return shaders;
}

class AdrenoBackend : public Backend {
public:
    using Backend::Backend;

    nir::Tuning tuning(Stage stage, const CompileOptions& /*options*/) const override { return tuning_for(stage); }

    std::vector<CompiledShader> compile(std::span<nir::Shader> stages, const VariantKey& key,
                                        const CompileOptions& options) const override {
        const Settings settings{chip(), core_of(chip()), key, options};
        if (stages[0].stage() == Stage::Compute)
            return {compile_kernel(settings, stages[0])};
        return compile_graphics(settings, stages);
    }
};

} // namespace

// Branches are costly here: each takes a comparison, six delay slots and jumps, and ends the block that could have
// filled those slots. So loops are unrolled and branches flattened generously.
nir::Tuning tuning_for(Stage stage) {
    return {.pack_uniforms = true,
            .unroll_instructions = stage == Stage::Compute    ? 800U
                                   : stage == Stage::Fragment ? 1400U
                                                              : 4000U,
            .register_budget = stage == Stage::Fragment ? 96U : 128U,
            .flatten_cost = 60};
}

std::unique_ptr<Backend> make_backend(const Chip& chip) {
    return std::make_unique<AdrenoBackend>(chip);
}

} // namespace tepui::ir3

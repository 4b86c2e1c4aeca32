// What concerns more than one stage of tepui's own pipelines: they share the constant file, and must agree on their
// vertices.
#include <algorithm>

#include "compiler/link/check_limits.h"
#include "freedreno/ir3/backend.h"
#include "freedreno/ir3/variant.h"

namespace tepui::ir3 {
namespace {

// The rasteriser's storage holds the position, the fragment shader's varyings, and then the other built-in outputs of
// the stage before it. `compiled` is either of the two stages.
void check_varying_room(const Chip& chip, uint32_t words, const Variant& compiled) {
    for (const RegisterBinding& output : compiled.launch.outputs)
        if (compiled.shader.stage != Stage::Fragment && output.semantic == Semantic::Location &&
            output.location > location::position && output.location <= location::viewport_index)
            words += std::bit_width(unsigned(output.mask));
    chip.check_limit(words, chip.limits.varying_components, "components of varyings and built-in outputs");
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
        Conventions conventions{.const_vec4s = is_vertex ? const_vec4s
                                                         : std::min(settings.core.stage_const_vec4s, const_vec4s / 2),
                                .shades_each_sample = settings.key.sample_shading};
        if (shader.stage() == Stage::Geometry)
            geometry = &shader.interface;
        if (geometry != nullptr) {
            conventions.next_stage = is_vertex ? NextStage::Geometry : NextStage::None;
            conventions.vertex_stride = 16 * std::max(link::locations_spanned(geometry->inputs), 1U);
            conventions.primitive_vertices = vertex_count(geometry->geometry.input);
        } else if (is_vertex) {
            conventions.binning_outputs = std::bitset<location::count>().set() << location::first_builtin;
        }
        Variants variants = compile_stage(settings, conventions, shader);
        const_vec4s -= variants.whole.launch.const_vec4s;
        if (shader.stage() == Stage::Fragment)
            varying_words = variants.whole.launch.varying_words;
        if (conventions.next_stage == NextStage::None)
            check_varying_room(settings.chip, varying_words, variants.whole);
        if (variants.binning)
            shaders.push_back(std::move(variants.binning->shader));
        shaders.push_back(std::move(variants.whole.shader));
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
            return {compile_stage(settings, {.const_vec4s = settings.core.stage_const_vec4s}, stages[0]).whole.shader};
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
            .flatten_cost = 60,
            .has_free_ubo_loads = true};
}

std::unique_ptr<Backend> make_backend(const Chip& chip) {
    return std::make_unique<AdrenoBackend>(chip);
}

} // namespace tepui::ir3

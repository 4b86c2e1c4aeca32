// What concerns more than one stage of tepui's own pipelines: they share the constant file, and must agree on their
// vertices.
#include <algorithm>

#include "compiler/link/check_limits.h"
#include "freedreno/ir3/backend.h"
#include "freedreno/ir3/variant.h"

namespace tepui::ir3 {
namespace {

// The rasteriser's storage holds the position, the fragment shader's varyings, and then the other outputs of the stage
// before it: built-in ones, and those that only transform feedback takes. `compiled` is either of the two stages.
void check_varying_room(const Chip& chip, uint32_t varying_words, const Interface& interface, const Variant& compiled) {
    std::bitset<location::count> is_captured;
    for (const FeedbackOutput& output : interface.feedback.outputs)
        is_captured[output.location] = 4 * output.location >= varying_words;
    uint32_t words = varying_words;
    for (const RegisterBinding& output : compiled.launch.outputs)
        if (interface.stage != Stage::Fragment && output.semantic == Semantic::Location &&
            (is_captured[output.location] ||
             (output.location > location::position && output.location <= location::viewport_index)))
            words += std::bit_width(unsigned(output.mask));
    chip.check_limit(words, chip.limits.varying_components, "components of varyings and built-in outputs");
}

// Makes room for all that either tessellation stage declares on the side that faces the other.
PatchLayout lay_out_patch(std::span<const nir::Shader> stages) {
    PatchLayout layout;
    for (const nir::Shader& shader : stages) {
        if (!is_tessellation(shader.stage()))
            continue;
        const Interface& interface = shader.interface;
        layout.vertices = std::max(layout.vertices, interface.tessellation.output_vertices);
        for (const Varying& row : shader.stage() == Stage::TessControl ? interface.outputs : interface.inputs) {
            if (row.location < location::first_patch)
                layout.vertex_rows = std::max(layout.vertex_rows, row.location + 1);
            else if (row.location < location::first_builtin)
                layout.patch_rows = std::max(layout.patch_rows, row.location - location::first_patch + 1);
        }
    }
    return layout;
}

bool reads_local_memory(Stage stage) {
    return stage == Stage::TessControl || stage == Stage::Geometry;
}

// For either stage of a wave whose second has this interface.
void pass_through_local_memory(const Settings& settings, const Interface& second, Conventions& conventions) {
    conventions.vertex_stride = 16 * std::max(link::locations_spanned(second.inputs), 1U);
    conventions.primitive_vertices = second.stage == Stage::Geometry ? vertex_count(second.geometry.input)
                                                                     : std::max(second.tessellation.input_vertices, 1U);
    if (second.stage == Stage::TessControl)
        settings.chip.check_limit(uint64_t{conventions.vertex_stride} * conventions.primitive_vertices,
                                  settings.core.hull_input_bytes, "bytes for the inputs of a patch");
}

// Each later stage may take half of the constants that are left, and the vertex stage all of them.
Conventions conventions_for(const Settings& settings, std::span<const nir::Shader> stages, size_t index,
                            uint32_t const_vec4s) {
    const Interface& own = stages[index].interface;
    const bool is_vertex = own.stage == Stage::Vertex;
    const uint32_t share = std::min(settings.core.stage_const_vec4s, const_vec4s / 8 * 4);
    Conventions conventions{.const_vec4s = is_vertex ? const_vec4s : share,
                            .shades_each_sample = own.fragment.per_sample};
    if (is_tessellation(own.stage))
        conventions.patch = lay_out_patch(stages);
    if (reads_local_memory(own.stage)) {
        pass_through_local_memory(settings, own, conventions);
    } else if (index + 1 < stages.size() && reads_local_memory(stages[index + 1].stage())) {
        const Interface& next = stages[index + 1].interface;
        conventions.next_stage = next.stage == Stage::Geometry ? NextStage::Geometry : NextStage::TessControl;
        pass_through_local_memory(settings, next, conventions);
    } else if (is_vertex && own.feedback.outputs.empty()) {
        // With transform feedback, or any further stage, the binning pass runs the whole shaders.
        conventions.binning_outputs = std::bitset<location::count>().set() << location::first_builtin;
    }
    return conventions;
}

// Goes from the last stage back, since the vertex stage gets the constants that the others leave.
std::vector<CompiledShader> compile_graphics(const Settings& settings, std::span<nir::Shader> stages) {
    std::vector<CompiledShader> shaders;
    uint32_t varying_words = 0;
    uint32_t const_vec4s = settings.core.pipeline_const_vec4s;
    for (size_t index = stages.size(); index-- > 0;) {
        nir::Shader& shader = stages[index];
        const Conventions conventions = conventions_for(settings, stages, index, const_vec4s);
        Variants variants = compile_stage(settings, conventions, shader);
        const_vec4s -= variants.whole.launch.const_vec4s;
        if (shader.stage() == Stage::Fragment)
            varying_words = variants.whole.launch.varying_words;
        if (conventions.next_stage == NextStage::None)
            check_varying_room(settings.chip, varying_words, shader.interface, variants.whole);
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

    nir::Tuning tuning(Stage stage, const CompileOptions& /*options*/) const override {
        return tuning_for(core_of(chip()), stage);
    }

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
nir::Tuning tuning_for(const adreno::Core& core, Stage stage) {
    return {.pack_uniforms = true,
            .unroll_instructions = stage == Stage::Compute    ? 800U
                                   : stage == Stage::Fragment ? 1400U
                                                              : 4000U,
            .register_budget = stage == Stage::Fragment ? 96U : 128U,
            .flatten_cost = 60,
            .has_free_ubo_loads = true,
            .select_array_scalars = 4,
            .has_byte_dot_products = core.has_dot_products};
}

std::unique_ptr<Backend> make_backend(const Chip& chip) {
    return std::make_unique<AdrenoBackend>(chip);
}

} // namespace tepui::ir3

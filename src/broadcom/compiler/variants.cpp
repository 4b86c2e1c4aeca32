// Compiles the shaders of a pipeline so that they fit one another.
//
// V3D matches varyings by position alone: a stage must store them in the order in which the next one loads them, and
// that order comes out of the next one's schedule. So the stages are compiled from the last to the first. Those before
// the rasteriser are compiled twice. The *binning* variant gives only what is needed to sort primitives into tiles, and
// what transform feedback captures. The *rendering* variant gives the varyings.
#include <algorithm>

#include "broadcom/compiler/backend.h"
#include "broadcom/compiler/emit.h"
#include "broadcom/compiler/lower.h"
#include "broadcom/compiler/own_abi.h"
#include "compiler/nir/pass_runner.h"
#include "util/archive.h"

namespace tepui::v3d {
namespace {

CompiledShader compile_with_launch(const CompileContext& context, nir::Shader& shader, Launch& launch) {
    Variant variant = compile_shader(context, shader, launch);
    for (const StreamWord word : variant.stream)
        launch.uniforms.push_back(OwnAbi::to_launch_uniform(word));
    variant.shader.launch = to_archive(launch);
    return std::move(variant.shader);
}

// Compiles one variant of the stages before the rasteriser. The rendering variant leaves its inputs in `vertex_inputs`
// for the binning variant.
void compile_variant(const CompileContext& context, std::span<const nir::Shader> stages, RequiredOutputs required,
                     VertexInputs& vertex_inputs, std::vector<CompiledShader>& out) {
    for (auto stage = stages.rbegin(); stage != stages.rend(); ++stage) {
        nir::Shader shader = *stage;
        Launch launch;
        const bool is_vertex = shader.stage() == Stage::Vertex;
        nir::Passes(context.options, shader)
            .run("lower-vpm-outputs", is_vertex ? lower_vertex_outputs : lower_geometry_outputs, shader, context,
                 required, launch);
        if (is_vertex)
            launch.vertex_inputs = vertex_inputs;
        out.emplace_back(compile_with_launch(context, shader, launch)).binning = required.binning;
        if (is_vertex)
            vertex_inputs = launch.vertex_inputs;
        required = {.varyings = launch.geometry.inputs, .feeds_rasteriser = false, .binning = required.binning};
    }
}

// `stored` lists the outputs of the last of the stages.
void compile_both_variants(const CompileContext& context, std::span<const nir::Shader> stages,
                           const std::vector<Slot>& stored, RequiredOutputs rendering,
                           std::vector<CompiledShader>& out) {
    const auto stores = [&](uint16_t place) { return std::count(stored.begin(), stored.end(), Slot{place}) != 0; };
    // Only a geometry shader's vertices have a header that holds the layer.
    if (stages.back().stage() == Stage::Vertex && stores(location::layer))
        fail(ErrorKind::Unsupported, "{} does not support gl_Layer in a vertex shader", context.chip.name);
    rendering.has_point_size = context.key.points && stores(location::point_size);
    RequiredOutputs binning{.binning = true, .has_point_size = rendering.has_point_size};
    for (const FeedbackOutput& output : stages.back().interface.feedback.outputs)
        for (uint8_t i = 0; i < output.components; ++i)
            binning.varyings.push_back({uint16_t(output.location), uint8_t(output.component + i)});
    for (uint8_t axis = 0; context.key.position_as_varyings && axis < 4; ++axis) {
        rendering.varyings.push_back({location::position, axis});
        binning.varyings.push_back({location::position, axis});
    }
    VertexInputs vertex_inputs;
    compile_variant(context, stages, std::move(rendering), vertex_inputs, out);
    compile_variant(context, stages, std::move(binning), vertex_inputs, out);
}

// A geometry shader settles which primitives reach the rasteriser, whatever the key says.
VariantKey with_rasterised_primitive(VariantKey key, std::span<const nir::Shader> stages) {
    for (const nir::Shader& shader : stages) {
        if (shader.stage() == Stage::Geometry) {
            key.points = shader.interface.geometry.output == Primitive::Points;
            key.lines = shader.interface.geometry.output == Primitive::Lines;
        }
    }
    return key;
}

} // namespace

std::vector<CompiledShader> compile_stages(const Chip& chip, std::span<nir::Shader> stages, const VariantKey& key,
                                           const CompileOptions& options, const nir::ScheduleCallbacks& callbacks) {
    const VariantKey full_key = with_rasterised_primitive(key, stages);
    const OwnAbi abi(key);
    const CompileContext context{chip, device_of(chip), abi, full_key, options, callbacks};
    nir::Shader& last = stages.back();
    const bool ends_before_rasteriser = last.stage() == Stage::Vertex || last.stage() == Stage::Geometry;
    const std::span<nir::Shader> early = stages.first(stages.size() - (ends_before_rasteriser ? 0 : 1));

    RequiredOutputs required;
    bool clips = false;
    if (!early.empty() && !ends_before_rasteriser) {
        clips = lower_distances(early.back(), last, context);
        for (const nir::Shader* changed : {&early.back(), &last})
            nir::Passes(options, *changed).after("lower-distances");
        required.times_w = varyings_times_w(last, context.device);
    }
    const std::vector<Slot> stored = early.empty() ? std::vector<Slot>() : stored_outputs(early.back());
    for (nir::Shader& shader : stages)
        lower_shader(context, shader);

    std::vector<CompiledShader> shaders;
    if (ends_before_rasteriser) {
        // With no fragment shader to choose among them, all varyings are kept.
        std::copy_if(stored.begin(), stored.end(), std::back_inserter(required.varyings),
                     [](Slot slot) { return slot.location < location::first_builtin; });
    } else {
        Launch launch;
        launch.fragment.clips_after_tests = clips && last.interface.fragment.early_fragment_tests;
        shaders.push_back(compile_with_launch(context, last, launch));
        for (const Varying& varying : launch.fragment.varyings)
            required.varyings.push_back(varying.slot);
    }
    if (!early.empty())
        compile_both_variants(context, early, stored, std::move(required), shaders);
    if (options.shader_db_line)
        for (CompiledShader& shader : shaders)
            shader.statistics.shader_db_line = shader_db_line(shader);
    std::stable_sort(shaders.begin(), shaders.end(),
                     [](const CompiledShader& a, const CompiledShader& b) { return precedes(a.stage, b.stage); });
    return shaders;
}

} // namespace tepui::v3d

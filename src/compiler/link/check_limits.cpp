#include "compiler/link/check_limits.h"

namespace tepui::link {
namespace {

void check_input_limits(const Chip& chip, const Interface& interface) {
    const uint64_t locations = locations_spanned(interface.inputs);
    if (interface.stage == Stage::Vertex)
        chip.check_limit(locations, chip.limits.attributes, "vertex attributes");
    else if (interface.stage == Stage::Geometry)
        chip.check_limit(4 * locations, chip.limits.geometry_input_components, "geometry input components");
    else
        chip.check_limit(4 * locations, chip.limits.varying_components, "components of varyings");
}

// A shader may declare more targets than it writes, as gl_FragData does, so only its stores count.
void check_color_targets(const Chip& chip, const nir::Shader& shader) {
    if (locations_spanned(shader.interface.outputs) <= chip.limits.color_targets)
        return;
    for (const nir::Instr& instr : shader.instrs)
        if (instr.op == nir::Op::store_output && instr.location() < location::first_builtin)
            chip.check_limit(instr.location() + 1, chip.limits.color_targets, "colour targets",
                             shader.place(instr.line));
}

// Built-ins have room of their own.
void check_patch_rows(const Chip& chip, std::span<const Varying> rows) {
    uint64_t of_vertex = 0, of_patch = 0;
    for (const Varying& row : rows)
        (row.per_patch ? of_patch : of_vertex) += row.name.starts_with("gl_") ? 0 : row.components;
    chip.check_limit(of_vertex, chip.limits.tess_vertex_components, "components for each vertex of a patch");
    chip.check_limit(of_patch, chip.limits.tess_patch_components, "components for the whole patch");
}

void check_tessellation_limits(const Chip& chip, const Interface& interface) {
    const TessellationInfo& patch = interface.tessellation;
    chip.check_limit(std::max(patch.input_vertices, patch.output_vertices), chip.limits.patch_vertices,
                     "vertices in a patch");
    check_patch_rows(chip, interface.inputs);
    if (interface.stage == Stage::TessControl)
        check_patch_rows(chip, interface.outputs);
}

// The key can ask for transform feedback too, so the reader may not have noted the feature.
void check_feedback(const Chip& chip, const FeedbackInfo& feedback) {
    if (!feedback.outputs.empty() && !chip.compiles.has(ShaderFeature::TransformFeedback))
        fail(ErrorKind::Unsupported, "{} does not support {}", chip.name,
             feature_name(ShaderFeature::TransformFeedback));
    std::array<uint64_t, max_feedback_buffers> captured{};
    for (const FeedbackOutput& output : feedback.outputs)
        captured.at(output.buffer) += output.components;
    chip.check_limit(std::ranges::max(captured), chip.limits.feedback_components,
                     "components in one transform feedback buffer");
}

} // namespace

uint32_t locations_spanned(std::span<const Varying> varyings) {
    uint32_t count = 0;
    for (const Varying& varying : varyings)
        if (varying.location < location::first_builtin)
            count = std::max(count, varying.location + 1);
    return count;
}

void check_limits(const Chip& chip, const nir::Shader& shader) {
    for (const FeatureUse& use : shader.features)
        if (!chip.compiles.has(use.feature))
            fail_at(use.place, ErrorKind::Unsupported, "{} does not support {}", chip.name, feature_name(use.feature));
    const Interface& interface = shader.interface;
    const ChipLimits& limits = chip.limits;
    chip.check_limit(interface.workgroup_invocations(), limits.workgroup_invocations, "invocations in a workgroup");
    chip.check_limit(std::ranges::max(interface.workgroup_size), limits.workgroup_side,
                     "invocations along one axis of a workgroup");
    chip.check_limit(interface.shared_bytes, limits.shared_bytes, "bytes of shared memory");
    chip.check_limit(interface.geometry.max_vertices, limits.geometry_vertices, "geometry output vertices");
    chip.check_limit(interface.geometry.invocations, limits.geometry_invocations, "geometry invocations");
    check_feedback(chip, interface.feedback);
    if (is_tessellation(interface.stage))
        check_tessellation_limits(chip, interface);
    else if (!chip.features.packs_inputs)
        check_input_limits(chip, interface);
    if (interface.stage == Stage::Fragment)
        check_color_targets(chip, shader);
}

} // namespace tepui::link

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
    if (!chip.features.packs_inputs)
        check_input_limits(chip, interface);
    if (interface.stage == Stage::Fragment)
        check_color_targets(chip, shader);
}

} // namespace tepui::link

#include "broadcom/compiler/inputs.h"

#include <algorithm>
#include <bitset>

namespace tepui::v3d {
namespace {

bool reads_input(const nir::Instr& instr) {
    return instr.op == nir::Op::load_input || instr.op == nir::Op::load_vertex_input ||
           (is_varying(instr) && instr.location() != location::primitive_id);
}

} // namespace

std::vector<Slot> find_inputs(const nir::Shader& shader, const Chip& chip) {
    // The vertex fetcher is limited in whole attributes, and the other stages in components.
    const bool is_vertex = shader.stage() == Stage::Vertex;
    const auto [limit, what] = is_vertex ? std::pair(chip.limits.attributes, "vertex attributes")
                               : shader.stage() == Stage::Geometry
                                   ? std::pair(chip.limits.geometry_input_components, "geometry input components")
                                   : std::pair(chip.limits.varying_components, "components of varyings");
    std::bitset<size_t{location::count} * 4> counted;
    std::vector<Slot> slots;
    std::optional<SourceLine> first_past_limit;
    for (const nir::Instr& instr : shader.instrs) {
        if (!reads_input(instr))
            continue;
        slots.push_back(slot_of(instr));
        counted.set(instr.location() * 4 + (is_vertex ? 0 : instr.component()));
        if (!first_past_limit && slots.size() > limit && counted.count() > limit)
            first_past_limit = instr.line;
    }
    if (first_past_limit)
        chip.check_limit(counted.count(), limit, what, shader.place(*first_past_limit));
    std::sort(slots.begin(), slots.end());
    slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
    return slots;
}

bool needs_sample_shading(const nir::Code& code, const Interface& interface) {
    const auto reads_sample_id = [](const nir::Instr& instr) { return instr.op == nir::Op::load_sample_id; };
    const auto is_per_sample = [](const tepui::Varying& input) { return input.sample_point == SamplePoint::Sample; };
    return interface.fragment.per_sample || std::any_of(code.instrs.begin(), code.instrs.end(), reads_sample_id) ||
           std::any_of(interface.inputs.begin(), interface.inputs.end(), is_per_sample);
}

VertexInputs lay_out_vertex_inputs(const nir::Shader& shader, const Chip& chip, const VertexInputs& rendering) {
    VertexInputs inputs;
    for (const nir::Instr& instr : shader.instrs) {
        inputs.instance_id |= instr.op == nir::Op::load_instance_id;
        inputs.base_instance |= instr.op == nir::Op::load_base_instance;
        inputs.vertex_id |= instr.op == nir::Op::load_vertex_id;
    }
    std::vector<Slot>& rows = inputs.attributes;
    // GFXH-1602: the IDs arrive only together with the first attribute.
    if ((inputs.instance_id || inputs.base_instance || inputs.vertex_id) && !rendering.attributes.empty())
        rows.push_back(rendering.attributes.front());
    // The fetcher cannot skip an attribute's earlier components.
    for (const Slot read : find_inputs(shader, chip))
        for (uint8_t component = 0; component <= read.component; ++component)
            rows.push_back({read.location, component});
    std::sort(rows.begin(), rows.end());
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    return inputs;
}

} // namespace tepui::v3d

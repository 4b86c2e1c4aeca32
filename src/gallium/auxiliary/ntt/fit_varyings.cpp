// Fits the varyings of a vertex and a fragment shader to a chip from before Direct3D 10. It has eight sets of texture
// coordinates, which are always interpolated with perspective, and two colours, which alone can be flat or two-sided.
//
// Each pass here builds a missing feature from those, by changing both shaders and their interfaces. So they need a
// linked pair; in a lone stage the feature stays, and measure() refuses it. A pass costs a copy of each shader, and
// only where its feature is used.
#include <algorithm>
#include <utility>

#include "compiler/link/passes.h"
#include "compiler/nir/form/rewriter.h"
#include "gallium/auxiliary/ntt/nir_passes.h"
#include "util/text.h"

namespace tepui::ntt {
namespace {

using nir::Op;
using nir::Value;

// Puts what `build` makes in front of the shader's own code, which run() then copies.
class Prologue : public nir::Rewriter {
public:
    Prologue(nir::Shader& shader, const std::function<void(nir::Builder&)>& build) : Rewriter(shader) { build(b); }
};

// Code::ops is not enough here, since it may list opcodes that no longer occur.
bool shader_uses(const nir::Shader& shader, Op op) {
    return std::any_of(shader.instrs.begin(), shader.instrs.end(),
                       [&](const nir::Instr& instr) { return instr.op == op; });
}

struct InputLocation {
    bool is_color = true; // it holds nothing but gl_Color and its kin
    bool flat = false;
    unsigned channels = 0;
};

std::map<uint32_t, InputLocation> survey_inputs(const nir::Shader& fragment) {
    std::map<uint32_t, InputLocation> inputs;
    for (const Varying& row : fragment.interface.inputs) {
        if (row.location >= location::first_builtin)
            continue;
        InputLocation& input = inputs[row.location];
        input.is_color &= row.name.starts_with("gl_") && row.name.ends_with("Color");
        input.flat = row.interpolation == Interpolation::Flat;
        input.channels = std::max<unsigned>(input.channels, row.component + row.components);
    }
    return inputs;
}

uint32_t unused_location(const nir::Shader& vertex) {
    const uint32_t place = link::locations_spanned(vertex.interface.outputs);
    if (place == location::first_builtin)
        fail(ErrorKind::Limit, "the varyings take more than {} locations", place);
    return place;
}

// Adds a smooth float to both interfaces, in a spare channel if there is one.
Varying add_scalar_varying(nir::Shader& vertex, nir::Shader& fragment, const char* name) {
    Varying row{name, unused_location(vertex), 0, 1};
    for (const auto& [place, input] : survey_inputs(fragment))
        if (input.channels < 4 && !input.flat && !input.is_color)
            row = {name, place, uint8_t(input.channels), 1};
    vertex.interface.outputs.push_back(row);
    fragment.interface.inputs.push_back(row);
    return row;
}

Value load_scalar_varying(nir::Builder& b, const Varying& row) {
    return b.load_varying(1, 32, row.location, row.component, Interpolation::Smooth);
}

// The chip has no face input. With two-sided colour on, a colour that is 1 in front and 0 behind stands in for it.
Semantics take_face_from_color(nir::Shader& vertex, nir::Shader& fragment) {
    const Varying front = vertex.interface.outputs.emplace_back(Varying{"front", unused_location(vertex), 0, 1});
    const Varying back = vertex.interface.outputs.emplace_back(Varying{"back", unused_location(vertex), 0, 1});
    fragment.interface.inputs.push_back(front);
    link::rewrite_outputs(vertex, [&](nir::Builder& b, link::ChannelValues& values) {
        values[link::first_channel(front)] = b.f32(1);
        values[link::first_channel(back)] = b.f32(0);
    });
    nir::lower_instructions(fragment, {Op::load_front_facing}, [&](nir::Builder& b, const nir::Instr&, nir::Values) {
        return b.flt(b.f32(0.5F), load_scalar_varying(b, front));
    });
    return {{front.location, "COLOR[1]"}, {back.location, "BCOLOR[1]"}};
}

// If w is the same at every vertex, interpolation with and without perspective agree.
bool has_constant_w(const nir::Shader& vertex) {
    return std::none_of(vertex.instrs.begin(), vertex.instrs.end(), [&](const nir::Instr& instr) {
        if (instr.op != Op::store_output || instr.location() != location::position)
            return false;
        const Value value = vertex.source(instr, 0);
        return instr.component() + value.components() == 4 && !vertex.constant(value, value.components() - 1);
    });
}

} // namespace

size_t sets_for_varyings(const nir::Shader& fragment) {
    return tgsi::texture_coordinate_sets - shader_uses(fragment, Op::load_frag_coord) -
           shader_uses(fragment, Op::load_point_coord);
}

// Interpolating v * w and w with perspective, and dividing the one by the other, gives v without it.
void undo_perspective(nir::Shader& vertex, nir::Shader& fragment) {
    std::bitset<location::count> linear;
    for (std::vector<Varying>* rows : {&vertex.interface.outputs, &fragment.interface.inputs}) {
        for (Varying& row : *rows) {
            if (row.interpolation == Interpolation::NoPerspective) {
                linear.set(row.location);
                row.interpolation = Interpolation::Smooth;
                row.name += " * w"; // so that survey_inputs() does not take it for a colour
            }
        }
    }
    if (linear.none())
        return;
    std::optional<Varying> w_row;
    if (!has_constant_w(vertex)) {
        w_row = add_scalar_varying(vertex, fragment, "w");
        link::rewrite_outputs(vertex, [&](nir::Builder& b, link::ChannelValues& values) {
            const Value w = values[4 * location::position + 3];
            for (uint32_t channel = 0; channel < link::first_builtin_channel; ++channel)
                if (linear[channel / 4] && values[channel])
                    values[channel] = b.fmul(values[channel], w);
            values[link::first_channel(*w_row)] = w;
        });
    }
    nir::lower_instructions(fragment, {Op::load_varying, Op::load_varying_centroid},
                            [&](nir::Builder& b, nir::Instr load, nir::Values sources) -> std::optional<Value> {
                                if (load.interpolation() != Interpolation::NoPerspective)
                                    return std::nullopt;
                                load.imm[2] = uint32_t(Interpolation::Smooth);
                                const Value value = b.copy(load, sources);
                                return w_row ? b.fmul(value, b.frcp(load_scalar_varying(b, *w_row))) : value;
                            });
}

void clip_by_discarding(nir::Shader& vertex, nir::Shader& fragment, uint8_t enabled) {
    constexpr uint32_t first_distance = 4 * location::clip_distance, most_distances = 8;
    if (enabled == 0)
        return;
    std::vector<Varying> rows;
    link::rewrite_outputs(vertex, [&](nir::Builder& b, link::ChannelValues& values) {
        for (uint32_t plane = 0; plane < most_distances; ++plane) {
            const Value distance = std::exchange(values[first_distance + plane], {});
            if (distance && (enabled >> plane & 1) != 0) {
                rows.push_back(add_scalar_varying(b.shader(), fragment, "clip distance"));
                values[link::first_channel(rows.back())] = distance;
            }
        }
    });
    if (rows.empty())
        return;
    Prologue(fragment, [&](nir::Builder& b) {
        Value least = load_scalar_varying(b, rows[0]);
        for (const Varying& row : rows)
            least = b.fmin(least, load_scalar_varying(b, row));
        b.terminate_if(b.flt(least, b.f32(0)));
    }).run();
}

// A colour interpolator is less precise, so a smooth colour gets one only when the texture coordinates run out.
Semantics assign_colors(nir::Shader& vertex, nir::Shader& fragment, const tgsi::Interpolators& interpolators,
                        const VariantKey& key) {
    Semantics semantics;
    std::array<bool, 2> taken{};
    const std::map<uint32_t, InputLocation> inputs = survey_inputs(fragment);
    if (key.two_sided_color && !interpolators.has_face && shader_uses(fragment, Op::load_front_facing)) {
        semantics = take_face_from_color(vertex, fragment);
        taken[1] = true;
    }
    if (interpolators.clamp_colors && !key.clamp_vertex_color)
        return semantics;
    size_t generics = inputs.size();
    // The first colour may have more channels than the second.
    for (unsigned channels = 4; channels > 0; --channels) {
        for (const auto& [place, input] : inputs) {
            const unsigned color = taken[0];
            if (input.channels != channels || !input.is_color || input.flat != key.flat_shade || taken[color] ||
                channels > interpolators.color_channels[color] ||
                (!input.flat && generics <= sets_for_varyings(fragment)))
                continue;
            semantics[place] = fmt::format("COLOR[{}]", color);
            taken[color] = true;
            --generics;
        }
    }
    return semantics;
}

} // namespace tepui::ntt

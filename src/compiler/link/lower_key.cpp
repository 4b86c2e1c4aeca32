// Turns OpenGL's fixed-function state into code, so that no back end has to know it.
//
// The last stage before the rasteriser computes distances to the user clip planes and clamps its colours. The fragment
// stage picks the front or the back colour, and copies gl_FragColor to each target. Afterwards only transform
// feedback keeps gl_ClipVertex, and no input is called gl_Color. Mesa's counterparts are nir_lower_clip,
// nir_lower_two_sided_color and nir_lower_fragcolor. A stage that the key does not affect is scanned once and left as
// it is.
#include <algorithm>

#include "compiler/link/link.h"
#include "compiler/link/passes.h"
#include "compiler/nir/passes.h"
#include "util/bits.h"

namespace tepui::link {
namespace {

using nir::Value;

constexpr unsigned clip_plane_count = 8;

// The offset of gl_ClipPlane. A shader that reads it has all of it already.
uint32_t add_clip_plane_uniform(Interface& interface) {
    for (const Uniform& uniform : interface.uniforms)
        if (uniform.name == "gl_ClipPlane")
            return uniform.offset;
    Uniform planes{"gl_ClipPlane", BaseType::Float, 4};
    planes.offset = align_up(interface.uniform_bytes, 16);
    planes.array_size = clip_plane_count;
    planes.array_stride = 16;
    interface.uniform_bytes = planes.offset + clip_plane_count * 16;
    return interface.uniforms.emplace_back(planes).offset;
}

void add_clip_distances(nir::Builder& b, ChannelValues& values, uint8_t enabled, uint32_t planes_offset) {
    const uint32_t source = 4 * (values[4 * location::clip_vertex] ? location::clip_vertex : location::position);
    if (!values[source])
        return;
    const Value vertex = b.vec(nir::Values(&values[source], 4));
    for (unsigned plane = 0; enabled >> plane != 0; ++plane)
        values[4 * location::clip_distance + plane] =
            (enabled >> plane & 1) != 0 ? b.fdot(vertex, b.load_uniform(4, 32, b.u32(planes_offset + 16 * plane)))
                                        : b.f32(0);
}

bool is_vertex_color(const Varying& row) {
    return row.name == "gl_FrontColor" || row.name == "gl_BackColor" || row.name == "gl_FrontSecondaryColor" ||
           row.name == "gl_BackSecondaryColor";
}

ChannelSet find_defined_outputs(const nir::Shader& shader) {
    ChannelSet defined;
    for (const nir::Instr& instr : shader.instrs)
        if (instr.op == nir::Op::store_output)
            for (unsigned i = 0; i < shader.source(instr, 0).components(); ++i)
                if (shader.def(shader.scalar(shader.source(instr, 0), i)).op != nir::Op::undef)
                    defined.set(first_channel(instr) + i);
    return defined;
}

// Gives gl_Color and gl_SecondaryColor the names of the outputs that they come from.
void lower_color_inputs(nir::Shader& shader, bool two_sided) {
    std::vector<Varying>& rows = shader.interface.inputs;
    std::array<uint32_t, location::count> back_location{};
    uint32_t free_location = locations_spanned(rows);
    const size_t declared = rows.size();
    for (size_t i = 0; i < declared; ++i) {
        if (rows[i].name != "gl_Color" && rows[i].name != "gl_SecondaryColor")
            continue;
        const std::string color = rows[i].name.substr(3);
        rows[i].name = "gl_Front" + color;
        if (!two_sided)
            continue;
        if (free_location == location::first_builtin)
            fail(ErrorKind::Limit, "two-sided colour takes the inputs past the limit of {} locations", free_location);
        Varying back = rows[i];
        back.name = "gl_Back" + color;
        back.location = back_location[rows[i].location] = free_location++;
        rows.push_back(back);
    }
    if (rows.size() == declared)
        return;
    rewrite_inputs(shader, [&](nir::Builder& b, uint32_t channel, const LoadChannel& load) {
        const Value front = load(channel);
        if (back_location[channel / 4] == 0)
            return front;
        const Value back = load(4 * back_location[channel / 4] + channel % 4);
        return b.bcsel(b.load_front_facing(), front, back);
    });
    nir::remove_dead_code(shader);
}

// A shader that writes gl_ClipDistance itself keeps its own distances.
void lower_last_vertex_stage(nir::Shader& shader, const VariantKey& key) {
    std::vector<Varying>& rows = shader.interface.outputs;
    const ChannelSet defined = find_defined_outputs(shader);
    bool clips = key.clip_planes != 0;
    for (unsigned plane = 0; plane < clip_plane_count; ++plane)
        clips &= !defined[4 * location::clip_distance + plane];
    std::vector<uint32_t> clamped;
    for (const Varying& row : rows)
        if (key.clamp_vertex_color && is_vertex_color(row))
            clamped.push_back(row.location);
    if (!clips && clamped.empty() && !defined[4 * location::clip_vertex])
        return;

    const bool captures_clip_vertex = find_captured_channels(shader.interface)[4 * location::clip_vertex];
    uint32_t planes_offset = 0;
    if (clips) {
        planes_offset = add_clip_plane_uniform(shader.interface);
        std::erase_if(rows, [](const Varying& row) { return row.location / 2 == location::clip_distance / 2; });
        for (uint32_t plane = 0; key.clip_planes >> plane != 0; ++plane)
            rows.push_back({"gl_ClipDistance", location::clip_distance + plane / 4, uint8_t(plane % 4), 1});
    }
    rewrite_outputs(shader, [&](nir::Builder& b, ChannelValues& values) {
        if (clips)
            add_clip_distances(b, values, key.clip_planes, planes_offset);
        if (!captures_clip_vertex)
            std::fill_n(&values[4 * location::clip_vertex], 4, Value());
        for (const uint32_t color : clamped)
            for (Value& value : std::span(values).subspan(4 * color, 4))
                value = value ? b.fsat(value) : value;
    });
    nir::remove_dead_code(shader);
}

// An output that is declared and never written is dropped, so that the driver leaves its target alone.
void lower_fragment_stage(nir::Shader& shader, const VariantKey& key) {
    lower_color_inputs(shader, key.two_sided_color);

    std::vector<Varying>& rows = shader.interface.outputs;
    const ChannelSet defined = find_defined_outputs(shader);
    bool has_undefined_row = false;
    for (const Varying& row : rows)
        has_undefined_row |= !defined[first_channel(row)];
    const auto color =
        std::find_if(rows.begin(), rows.end(), [](const Varying& row) { return row.name == "gl_FragColor"; });
    const bool broadcasts = color != rows.end() && key.color_targets > 1 && !shader.interface.fragment.dual_source &&
                            (defined[0] || defined[3]);
    if (!broadcasts && !has_undefined_row)
        return;
    const uint32_t targets = broadcasts ? std::min<uint32_t>(key.color_targets, 8) : 1;
    if (broadcasts)
        for (Varying copy = *color; ++copy.location < targets;)
            rows.push_back(copy);
    rewrite_outputs(shader, [&](nir::Builder&, ChannelValues& values) {
        for (uint32_t channel = 4; channel < 4 * targets; ++channel)
            values[channel] = values[channel % 4];
    });
}

} // namespace

void lower_for_key(std::span<nir::Shader> stages, std::span<const nir::Tuning> tunings, const VariantKey& key) {
    settle_tessellation(stages, key);
    for (size_t i = 0; i < stages.size(); ++i) {
        nir::Shader& shader = stages[i];
        const bool feeds_rasteriser = precedes(shader.stage(), Stage::Fragment) &&
                                      shader.stage() != Stage::TessControl &&
                                      (i + 1 == stages.size() || stages[i + 1].stage() == Stage::Fragment);
        if (feeds_rasteriser)
            capture_named_outputs(shader.interface, key);
        else
            shader.interface.feedback = {};
        if (settle_key_uses(shader, key))
            nir::reoptimize(shader, tunings[i]);
        if (shader.stage() == Stage::Fragment)
            lower_fragment_stage(shader, key);
        else if (feeds_rasteriser)
            lower_last_vertex_stage(shader, key);
    }
}

} // namespace tepui::link

#include "freedreno/device/draw/linkage.h"

#include <algorithm>

#include "freedreno/device/draw/wave_registers.h"
#include "freedreno/device/registers.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

constexpr uint32_t max_outputs = 32;

// The stages have the same fields, each in registers of its own.
struct OutputRegisters {
    Field count, sources, locations, pack, clip_locations, layer_locations, clip_masks, layer_flags, present;
};

OutputRegisters output_registers_of(Stage stage) {
    using namespace reg;
    switch (stage) {
    case Stage::TessEvaluation:
        return {SP_DS_PRIMITIVE_CNTL, SP_DS_OUT_REG,   SP_DS_VPC_DST_REG,  VPC_DS_PACK,   VPC_DS_CLIP_CNTL,
                VPC_DS_LAYER_CNTL,    GRAS_DS_CL_CNTL, GRAS_DS_LAYER_CNTL, PC_DS_OUT_CNTL};
    case Stage::Geometry:
        return {SP_GS_PRIMITIVE_CNTL, SP_GS_OUT_REG,   SP_GS_VPC_DST_REG,  VPC_GS_PACK,   VPC_GS_CLIP_CNTL,
                VPC_GS_LAYER_CNTL,    GRAS_GS_CL_CNTL, GRAS_GS_LAYER_CNTL, PC_GS_OUT_CNTL};
    default:
        return {SP_VS_PRIMITIVE_CNTL, SP_VS_OUT_REG,   SP_VS_VPC_DST_REG,  VPC_VS_PACK,   VPC_VS_CLIP_CNTL,
                VPC_VS_LAYER_CNTL,    GRAS_VS_CL_CNTL, GRAS_VS_LAYER_CNTL, PC_VS_OUT_CNTL};
    }
}

uint32_t two_bit_mode(const Words& registers, Field modes, uint32_t location) {
    return get_field(registers.get(modes, location / 16), location % 16 * 2, 2);
}

} // namespace

VertexOutputs::VertexOutputs(const Words& registers, Stage last) : registers_(registers) {
    const OutputRegisters own = output_registers_of(last);
    // Reads the stage's counterpart of a field of the vertex stage.
    const auto get = [&](Field own_register, Field field, unsigned index = 0) {
        field.word = own_register.word;
        return registers.get(field, index);
    };

    words_ = get(own.pack, reg::VPC_VS_PACK_STRIDE_IN_VPC);
    const uint32_t count = get(own.count, reg::SP_VS_PRIMITIVE_CNTL_OUT);
    if (count > max_outputs)
        fail(ErrorKind::Fault, "the {} shader has {} outputs, and the most is {}", stage_name(last), count,
             max_outputs);
    for (uint32_t i = 0; i < count; ++i) {
        const bool is_first = i % 2 == 0;
        const uint32_t source =
            get(own.sources, is_first ? reg::SP_VS_OUT_REG_A_REGID : reg::SP_VS_OUT_REG_B_REGID, i / 2);
        const uint32_t mask =
            get(own.sources, is_first ? reg::SP_VS_OUT_REG_A_COMPMASK : reg::SP_VS_OUT_REG_B_COMPMASK, i / 2);
        const uint32_t location = get_field(registers.get(own.locations, i / 4), i % 4 * 8, 8);
        for_each_bit(mask, [&](unsigned component) {
            if (location + component >= words_)
                fail(ErrorKind::Fault, "an output goes to location {}, but a vertex has {}", location + component,
                     words_);
            outputs_.push_back({source + component, location + component});
        });
    }

    position_ = get(own.pack, reg::VPC_VS_PACK_POSITIONLOC);
    extra_positions_ = get(own.pack, reg::VPC_VS_PACK_EXTRAPOS);
    distances_ = {get(own.clip_locations, reg::VPC_VS_CLIP_CNTL_CLIP_DIST_03_LOC),
                  get(own.clip_locations, reg::VPC_VS_CLIP_CNTL_CLIP_DIST_47_LOC)};
    raster_ = {.clip_mask = uint8_t(get(own.clip_masks, reg::GRAS_VS_CL_CNTL_CLIP_MASK)),
               .cull_mask = uint8_t(get(own.clip_masks, reg::GRAS_VS_CL_CNTL_CULL_MASK)),
               .has_point_size = get(own.present, reg::PC_VS_OUT_CNTL_PSIZE) != 0,
               .selects_viewport = get(own.layer_flags, reg::GRAS_VS_LAYER_CNTL_WRITES_VIEW) != 0};
    if (raster_.has_point_size)
        point_size_ = get(own.pack, reg::VPC_VS_PACK_PSIZELOC);
    if (raster_.selects_viewport)
        viewport_ = get(own.layer_locations, reg::VPC_VS_LAYER_CNTL_VIEWLOC);
    if (get(own.layer_flags, reg::GRAS_VS_LAYER_CNTL_WRITES_LAYER) != 0)
        layer_ = get(own.layer_locations, reg::VPC_VS_LAYER_CNTL_LAYERLOC);
}

bool VertexOutputs::writes(uint32_t location) const {
    return std::any_of(outputs_.begin(), outputs_.end(), [&](Output output) { return output.location == location; });
}

void VertexOutputs::collect(const Wave& wave, const ShaderState& shader, LaneMask lanes, uint32_t view,
                            runtime::ShadedVertices& vertices) const {
    const uint32_t first = vertices.size();
    vertices.resize(first + std::popcount(uint64_t(lanes)));
    Row buffer;
    for (const Output& output : outputs_) {
        const uint32_t* values = read_output(wave, shader, output.source, lanes, buffer);
        uint32_t vertex = first;
        for_each_lane(lanes, [&](unsigned lane) { vertices.varyings(vertex++)[output.location] = values[lane]; });
    }
    const uint32_t view_location = registers_.get(reg::VPC_CNTL_0_VIEWIDLOC);
    for (uint32_t vertex = first; vertex < vertices.size(); ++vertex) {
        if (view_location < words_ && registers_.is_set(reg::PC_MULTIVIEW_CNTL_ENABLE))
            vertices.varyings(vertex)[view_location] = view;
        set_fixed_function_inputs(vertices.varyings(vertex), view, vertices[vertex]);
    }
}

// A vertex with no position lies at w = 0, where it is clipped away.
void VertexOutputs::set_fixed_function_inputs(std::span<const uint32_t> words, uint32_t view,
                                              runtime::Vertex& vertex) const {
    const auto word = [&](uint32_t location) { return location < words.size() ? words[location] : 0; };
    for (unsigned i = 0; i < 4; ++i)
        vertex.position[i] = as_float(word(position_ + 4 * std::min(view, extra_positions_) + i));
    if (registers_.is_set(reg::GRAS_CL_CNTL_PERSP_DIVISION_DISABLE))
        vertex.position[3] = 1;
    vertex.point_size = as_float(word(point_size_));
    for_each_bit(raster_.clip_mask | raster_.cull_mask,
                 [&](unsigned i) { vertex.distances[i] = as_float(word(distances_[i / 4] + i % 4)); });
    vertex.layer = word(layer_) + (registers_.is_set(reg::GRAS_SU_CNTL_RENDERTARGETINDEXINCR) ? view : 0);
    vertex.viewport = word(viewport_) + (registers_.is_set(reg::GRAS_SU_CNTL_VIEWPORTINDEXINCR) ? view : 0);
}

uint32_t interpolation_mode(const Words& registers, uint32_t location) {
    return two_bit_mode(registers, reg::VPC_VARYING_INTERP_MODE, location);
}

uint32_t replacement_mode(const Words& registers, uint32_t location) {
    return two_bit_mode(registers, reg::VPC_VARYING_PS_REPL_MODE, location);
}

// The modes that put a point's coordinates in a varying here say along which axis it runs from corner to corner.
void turn_lines_into_rectangles(const Words& registers, runtime::Geometry& geometry) {
    runtime::ShadedVertices& vertices = geometry.vertices;
    for (runtime::Primitive& primitive : geometry.primitives) {
        const uint32_t from = primitive.vertices[0], to = primitive.vertices[1];
        primitive = {3, {from}, primitive.id, 0};
        for (unsigned axis = 0; axis < 2; ++axis) {
            const uint32_t corner = primitive.vertices[1 + axis] = vertices.append();
            vertices[corner] = vertices[from];
            vertices[corner].position[axis] = vertices[to].position[axis];
            const std::span<uint32_t> words = vertices.varyings(corner);
            for (uint32_t location = 0; location < std::min<size_t>(words.size(), max_varyings); ++location) {
                const bool varies =
                    replacement_mode(registers, location) == (axis == 0 ? reg::PS_REPL_S : reg::PS_REPL_T);
                words[location] = vertices.varyings(varies ? to : from)[location];
            }
        }
    }
}

} // namespace tepui::adreno

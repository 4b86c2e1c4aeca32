// Plays the part of the vertex fetcher and the primitive assembler. Anything in the launch metadata or the shaders'
// output that the real ones could not take is a fault.
#include "driver/v3d/geometry.h"

#include <algorithm>

#include "util/archive.h"
#include "util/bits.h"

namespace tepui::driver {
namespace {

const CompiledShader& v3d_vertex_shader(const CompiledPipeline& pipeline, bool binning) {
    const CompiledShader* shader = pipeline.shader(Stage::Vertex, binning);
    if (!shader)
        fail(ErrorKind::InvalidInput, "the pipeline has no vertex shader");
    return *shader;
}

void set_vpm_lane(qpu::Value& row, unsigned lane, uint32_t word) {
    row.lanes[lane] = word;
    row.undefined &= ~(1 << lane);
}

// An attribute's record only says how many of its components each variant reads. With the vertex or instance ID, the
// first record must supply at least one (GFXH-1602).
void check_fetchable(const v3d::VertexInputs& inputs, const v3d::VertexInputs& rendering) {
    const std::vector<v3d::Slot>& rows = inputs.attributes;
    unsigned records = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
        const v3d::Slot row = rows[i];
        records += row.component == 0 ? 1 : 0;
        if (row.component != 0 && (i == 0 || rows[i - 1] != v3d::Slot{row.location, uint8_t(row.component - 1)}))
            fail(ErrorKind::Fault, "the fetcher cannot load component {} of attribute {} without those before it",
                 row.component, row.location);
    }
    if (records > qpu::max_attributes)
        fail(ErrorKind::Fault, "the fetcher has {} attributes, not {}", qpu::max_attributes, records);
    if ((inputs.vertex_id || inputs.instance_id || inputs.base_instance) && !rendering.attributes.empty() &&
        (rows.empty() || rows[0].location > rendering.attributes[0].location))
        fail(ErrorKind::Fault, "a shader that reads the vertex or instance ID must also read the first attribute");
}

} // namespace

V3dGeometryPass::V3dGeometryPass(const qpu::Device& device, const CompiledPipeline& pipeline, bool binning)
    : vertex_(device, v3d_vertex_shader(pipeline, binning)) {
    check_fetchable(vertex_.info().vertex_inputs,
                    from_archive<v3d::Launch>(v3d_vertex_shader(pipeline, false).launch).vertex_inputs);
    if (const CompiledShader* shader = pipeline.shader(Stage::Geometry, binning)) {
        geometry_.emplace(device, *shader);
        if (geometry_->info().geometry.inputs != vertex_.info().outputs.varyings)
            fail(ErrorKind::Internal, "the geometry shader does not read the VPM rows that the vertex shader writes");
    }
}

void V3dGeometryPass::bind(const Launch& launch) {
    vertex_.bind(launch);
    if (geometry_)
        geometry_->bind(launch);
}

V3dVertices V3dGeometryPass::run(const Launch& launch, const VertexBatch& batch,
                                 std::span<const runtime::Primitive> primitives) {
    V3dVertices vertices = shade_vertices(launch, batch);
    if (!geometry_)
        return vertices;
    return shade_primitives(launch.stage(Stage::Geometry).interface->geometry, vertices, primitives);
}

uint32_t V3dGeometryPass::read_word(uint32_t row, unsigned lane) const {
    if (row >= vpm_.rows.size() || (vpm_.rows[row].undefined >> lane & 1))
        fail(ErrorKind::Fault, "the shader left row {} of its VPM output unwritten in lane {}", row, lane);
    return vpm_.rows[row].lanes[lane];
}

void V3dGeometryPass::read_vertex(uint32_t first_row, unsigned lane, V3dVertices& out) const {
    for (uint32_t row = 0; row < out.layout->rows(); ++row)
        out.words.push_back(read_word(first_row + row, lane));
    ++out.count;
}

// Outputs overwrite the inputs, so the segment has rows for whichever is larger.
void V3dGeometryPass::load_attributes(const Launch& launch, const VertexBatch& batch, uint32_t first, unsigned lanes) {
    const v3d::VertexInputs& inputs = vertex_.info().vertex_inputs;
    const auto rows = uint32_t(inputs.instance_id + inputs.base_instance + inputs.vertex_id + inputs.attributes.size());
    vpm_.reset(std::max(rows, vertex_.info().outputs.rows()));
    for (unsigned lane = 0; lane < lanes; ++lane) {
        qpu::Value* row = vpm_.rows.data();
        if (inputs.instance_id)
            set_vpm_lane(*row++, lane, batch.instance_id);
        if (inputs.base_instance)
            set_vpm_lane(*row++, lane, launch.base_instance);
        if (inputs.vertex_id)
            set_vpm_lane(*row++, lane, batch.vertex_ids[first + lane]);
        for (const v3d::Slot& slot : inputs.attributes) {
            TEPUI_CHECK(slot.location < batch.locations && slot.component < 4);
            set_vpm_lane(*row++, lane, batch.attribute(first + lane, slot.location)[slot.component]);
        }
    }
}

V3dVertices V3dGeometryPass::shade_vertices(const Launch& launch, const VertexBatch& batch) {
    V3dVertices out{&vertex_.info().outputs, vertex_.device().subpixels_per_pixel};
    for (uint32_t first = 0; first < batch.size(); first += qpu::lane_count) {
        const unsigned lanes = std::min(qpu::lane_count, batch.size() - first);
        load_attributes(launch, batch, first, lanes);
        vertex_.start_thread({.live = qpu::first_lanes(lanes), .vpm = &vpm_});
        vertex_.finish_thread();
        for (unsigned lane = 0; lane < lanes; ++lane)
            read_vertex(0, lane, out);
    }
    return out;
}

// The primitive ID arrives in the row that the output header later takes.
void V3dGeometryPass::load_primitive(const V3dVertices& inputs, const runtime::Primitive& primitive, unsigned lane) {
    if (geometry_->info().geometry.reads_primitive_id)
        set_vpm_lane(vpm_.rows[0], lane, primitive.id);
    for (unsigned vertex = 0; vertex < primitive.count; ++vertex)
        for (uint32_t row = 0; row < vpm_.rows_per_vertex; ++row)
            set_vpm_lane(vpm_.vertex_rows.at(vertex * vpm_.rows_per_vertex + row), lane,
                         inputs.vertex(primitive.vertices[vertex])[row]);
}

// v3d::GeometryLaunch describes the headers.
void V3dGeometryPass::read_emitted_vertices(const GeometryInfo& geometry, unsigned lane, V3dVertices& out) const {
    const uint32_t header = read_word(0, lane), count = header >> 16, rows = out.layout->rows();
    const uint32_t header_rows = geometry_->info().geometry.header_rows;
    if ((header & 0xffff) != header_rows || count > geometry.max_vertices)
        fail(ErrorKind::Fault, "the geometry shader's output header is 0x{:08x}, not that of at most {} vertices",
             header, geometry.max_vertices);
    for (uint32_t i = 0; i < count; ++i) {
        const uint32_t vertex_header = read_word(1 + i, lane);
        if (get_field(vertex_header, 8, 8) != rows || (i == 0 && (vertex_header & 1) == 0))
            fail(ErrorKind::Fault, "the header of emitted vertex {} is wrong: 0x{:08x}", i, vertex_header);
        if (vertex_header & 1)
            out.strip_starts.push_back(out.count);
        read_vertex(header_rows + i * rows, lane, out);
    }
}

// A lane runs one invocation of one primitive.
V3dVertices V3dGeometryPass::shade_primitives(const GeometryInfo& geometry, const V3dVertices& inputs,
                                              std::span<const runtime::Primitive> primitives) {
    V3dVertices out{&geometry_->info().outputs, vertex_.device().subpixels_per_pixel};
    const size_t total = primitives.size() * geometry.invocations;
    for (size_t first = 0; first < total; first += qpu::lane_count) {
        const auto lanes = unsigned(std::min<size_t>(qpu::lane_count, total - first));
        vpm_.reset(std::max(1U, geometry_->info().geometry.header_rows + geometry.max_vertices * out.layout->rows()));
        vpm_.rows_per_vertex = inputs.layout->rows();
        vpm_.vertex_rows.assign(size_t{vertex_count(geometry.input)} * vpm_.rows_per_vertex, {});
        qpu::ThreadStart start{.live = qpu::first_lanes(lanes), .vpm = &vpm_};
        for (unsigned lane = 0; lane < lanes; ++lane) {
            load_primitive(inputs, primitives[(first + lane) / geometry.invocations], lane);
            start.invocation_ids[lane] = (first + lane) % geometry.invocations;
        }
        geometry_->start_thread(start);
        geometry_->finish_thread();
        for (unsigned lane = 0; lane < lanes; ++lane)
            read_emitted_vertices(geometry, lane, out);
    }
    return out;
}

} // namespace tepui::driver

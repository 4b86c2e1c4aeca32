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

void V3dGeometryPass::read_vertex(uint32_t first_row, unsigned lane, V3dVertices& out) const {
    const uint32_t rows = out.layout->rows();
    out.words.resize(out.words.size() + rows);
    vpm_.read_output(first_row, rows, lane, out.words.data() + size_t{out.count++} * rows);
}

// Outputs overwrite the inputs, so the segment has rows for whichever is larger.
void V3dGeometryPass::load_attributes(const Launch& launch, const VertexBatch& batch, uint32_t first, unsigned lanes) {
    const v3d::VertexInputs& inputs = vertex_.info().vertex_inputs;
    const auto rows = uint32_t(inputs.instance_id + inputs.base_instance + inputs.vertex_id + inputs.attributes.size());
    vpm_.reset(std::max(rows, vertex_.info().outputs.rows()));
    for (unsigned lane = 0; lane < lanes; ++lane) {
        uint32_t row = 0;
        if (inputs.instance_id)
            vpm_.set_input(row++, lane, batch.instance_id - launch.base_instance);
        if (inputs.base_instance)
            vpm_.set_input(row++, lane, launch.base_instance);
        if (inputs.vertex_id)
            vpm_.set_input(row++, lane, batch.vertex_ids[first + lane]);
        for (const v3d::Slot& slot : inputs.attributes) {
            TEPUI_CHECK(slot.location < batch.locations && slot.component < 4);
            vpm_.set_input(row++, lane, batch.attribute(first + lane, slot.location)[slot.component]);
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
        vpm_.set_input(0, lane, primitive.id);
    for (unsigned vertex = 0; vertex < primitive.count; ++vertex)
        vpm_.set_input_vertex(vertex, lane, inputs.vertex(primitive.vertices[vertex]));
}

// The headers must also agree with the launch metadata.
void V3dGeometryPass::read_emitted_vertices(const GeometryInfo& geometry, unsigned lane, V3dVertices& out) const {
    std::vector<qpu::EmittedVertex> vertices;
    vpm_.read_headers(lane, vertices);
    if (vertices.size() > geometry.max_vertices)
        fail(ErrorKind::Fault, "the geometry shader emits {} vertices, not at most {}", vertices.size(),
             geometry.max_vertices);
    uint32_t row = geometry_->info().geometry.header_rows;
    for (const qpu::EmittedVertex& vertex : vertices) {
        if (vertex.first_row != row || vertex.rows != out.layout->rows())
            fail(ErrorKind::Fault, "the headers give an emitted vertex {} rows from row {}, not {} from row {}",
                 vertex.rows, vertex.first_row, out.layout->rows(), row);
        if (vertex.starts_strip)
            out.strip_starts.push_back(out.count);
        out.layers.push_back(vertex.layer);
        read_vertex(row, lane, out);
        row += vertex.rows;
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
        vpm_.reset_vertices(vertex_count(geometry.input), inputs.layout->rows());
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

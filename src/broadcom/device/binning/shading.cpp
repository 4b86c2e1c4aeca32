// A vertex thread takes 16 vertices. A geometry thread takes one invocation of a primitive in each of its lanes, of
// which it has fewer than 16 when its output would otherwise not fit the VPM.
#include "broadcom/device/binning/shading.h"

#include <algorithm>

#include "broadcom/device/binning/vertex_fetch.h"
#include "broadcom/device/texture/records.h"
#include "broadcom/simulator/thread.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

// Runs one shader, thread after thread.
class VpmThreads {
public:
    VpmThreads(const ShadingContext& context, const Shader& shader, uint32_t segment_rows)
        : textures_(context.gpu), thread_(*shader.program, {context.gpu.memory, textures_, context.counters}),
          segment_rows_(segment_rows) {
        start.uniforms_address = shader.uniforms_address;
        start.thread_index = context.worker;
        start.vpm = &vpm;
    }

    // A program may leave any of its outputs undefined, so an unwritten row is no fault unless the counters say so.
    void clear_vpm() { vpm.reset(segment_rows_, thread_.traps_undefined()); }

    void run(unsigned lanes) {
        start.live = qpu::first_lanes(lanes);
        thread_.start(start);
        thread_.run_to_end();
    }

    qpu::Vpm vpm;
    qpu::ThreadStart start;

private:
    TextureRecords textures_;
    qpu::Thread thread_;
    uint32_t segment_rows_;
};

class GeometryThreads {
public:
    GeometryThreads(const ShadingContext& context, const Draw& draw, const GeometryShader& geometry, uint32_t rows)
        : draw_(draw), lanes_(geometry.lanes), threads_(context, geometry.shader, geometry.segment_rows) {
        out_.vertices.rows = rows;
    }

    ShadedBatch run(const VertexRows& inputs, std::span<const runtime::Primitive> primitives) {
        const uint32_t invocations = draw_.pipeline->geometry_invocations, total = primitives.size() * invocations;
        for (uint32_t first = 0; first < total; first += lanes_) {
            const unsigned lanes = std::min(lanes_, total - first);
            threads_.clear_vpm();
            threads_.vpm.reset_vertices(primitives[0].count, inputs.rows);
            for (unsigned lane = 0; lane < lanes; ++lane) {
                load_primitive(inputs, primitives[(first + lane) / invocations], lane);
                threads_.start.invocation_ids[lane] = (first + lane) % invocations;
            }
            threads_.run(lanes);
            for (unsigned lane = 0; lane < lanes; ++lane)
                read_invocation(lane);
        }
        out_.invocation_starts.push_back(out_.vertices.size());
        return std::move(out_);
    }

private:
    // The primitive ID arrives in the row that the output header later takes.
    void load_primitive(const VertexRows& inputs, const runtime::Primitive& primitive, unsigned lane) {
        if (draw_.pipeline->record.any_shader_reads_hardware_written_primitive_id)
            threads_.vpm.set_input(0, lane, primitive.id);
        for (unsigned vertex = 0; vertex < primitive.count; ++vertex)
            threads_.vpm.set_input_vertex(vertex, lane, inputs[primitive.vertices[vertex]]);
    }

    void read_invocation(unsigned lane) {
        VertexRows& vertices = out_.vertices;
        out_.invocation_starts.push_back(vertices.size());
        uint32_t strip_start = vertices.size();
        threads_.vpm.read_headers(lane, emitted_);
        for (const qpu::EmittedVertex& vertex : emitted_) {
            if (vertex.rows < vertices.rows)
                fail(ErrorKind::Fault, "an emitted vertex has {} rows, but the hardware reads {}", vertex.rows,
                     vertices.rows);
            if (vertex.starts_strip) {
                end_strip(strip_start);
                strip_start = vertices.size();
            }
            vertices.words.resize(vertices.words.size() + vertices.rows);
            threads_.vpm.read_output(vertex.first_row, vertices.rows, lane, &*(vertices.words.end() - vertices.rows));
            out_.layers.push_back(vertex.layer);
        }
        end_strip(strip_start);
    }

    void end_strip(uint32_t start) {
        runtime::assemble(draw_.pipeline->geometry_output, start, out_.vertices.size() - start, out_.primitives,
                          draw_.provoking());
    }

    const Draw& draw_;
    unsigned lanes_;
    VpmThreads threads_;
    std::vector<qpu::EmittedVertex> emitted_;
    ShadedBatch out_;
};

} // namespace

VertexRows shade_vertices(const ShadingContext& context, const Draw& draw, const ShaderPass& pass,
                          std::span<const InputVertex> vertices, uint32_t rows) {
    VertexRows out{rows, std::vector<uint32_t>(vertices.size() * rows)};
    try {
        VpmThreads threads(context, pass.vertex, pass.segment_rows);
        for (size_t first = 0; first < vertices.size(); first += qpu::lane_count) {
            const auto lanes = unsigned(std::min<size_t>(qpu::lane_count, vertices.size() - first));
            threads.clear_vpm();
            fetch_vertices(context.gpu.memory, draw, pass, vertices.subspan(first, lanes), threads.vpm);
            threads.run(lanes);
            for (unsigned lane = 0; lane < lanes; ++lane)
                threads.vpm.read_output(0, rows, lane, &out.words[(first + lane) * rows]);
        }
    } catch (const Error& error) {
        fail(error.kind(), "{}: {}", pass.vertex_shader_name(), error.what());
    }
    return out;
}

ShadedBatch shade_primitives(const ShadingContext& context, const Draw& draw, const ShaderPass& pass,
                             const AssembledBatch& batch, uint32_t rows) {
    const VertexRows inputs = shade_vertices(context, draw, pass, batch.vertices, pass.segment_rows);
    try {
        return GeometryThreads(context, draw, pass.geometry.value(), rows).run(inputs, batch.primitives);
    } catch (const Error& error) {
        fail(error.kind(), "{}: {}", pass.geometry_shader_name(), error.what());
    }
}

} // namespace tepui::v3d_device

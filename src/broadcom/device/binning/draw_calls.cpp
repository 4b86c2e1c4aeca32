// Indirect draws read records with the layout of OpenGL's and Vulkan's commands, when the list gets to them.
#include "broadcom/device/binning/draw_calls.h"

#include <algorithm>

#include "util/error.h"

namespace tepui::v3d_device {
namespace {

// A kernel resets a GPU whose job takes too long. The measure here is vertices, which is the same on any host; a draw
// counts for some even if it has none, since an indirect packet can ask for billions of those.
constexpr uint64_t max_vertices_per_job = uint64_t{1} << 28;
constexpr uint64_t vertices_worth_of_a_draw = 64;

struct IndirectArraysRecord {
    uint32_t count, instances, first_vertex, base_instance;
};

struct IndirectIndexedRecord {
    uint32_t count, instances, first_index, base_vertex, base_instance;
};

runtime::Topology topology_of(cle::Primitive mode) {
    using runtime::Topology;
    switch (mode) {
    case cle::Primitive::Points: return Topology::Points;
    case cle::Primitive::Lines: return Topology::Lines;
    case cle::Primitive::LineLoop: return Topology::LineLoop;
    case cle::Primitive::LineStrip: return Topology::LineStrip;
    case cle::Primitive::Triangles: return Topology::Triangles;
    case cle::Primitive::TriangleStrip: return Topology::TriangleStrip;
    case cle::Primitive::TriangleFan: return Topology::TriangleFan;
    case cle::Primitive::LinesAdjacency: return Topology::LinesAdjacency;
    case cle::Primitive::LineStripAdjacency: return Topology::LineStripAdjacency;
    case cle::Primitive::TrianglesAdjacency: return Topology::TrianglesAdjacency;
    case cle::Primitive::TriangleStripAdjacency: return Topology::TriangleStripAdjacency;
    default: fail(ErrorKind::Fault, "the mode {} is only for V3D 3.3", cle::name_of(mode));
    }
}

DrawCall array_call(cle::Primitive mode, uint32_t count, uint32_t first_vertex) {
    return {.topology = topology_of(mode), .count = count, .base_vertex = first_vertex};
}

template <typename DrawPacket>
uint64_t indirect_record_address(const DrawPacket& draw, uint32_t record) {
    return draw.address + uint64_t{record} * draw.stride_in_multiples_of_4_bytes * 4;
}

} // namespace

template <typename DrawPacket>
DrawCall DrawCallReader::indexed_call(const DrawPacket& draw, uint32_t count, uint64_t first_index_byte) const {
    DrawCall call{.topology = topology_of(draw.mode),
                  .count = count,
                  .base_vertex = bases_.base_vertex,
                  .index_bytes = uint8_t(1 << draw.index_type)};
    if (draw.enable_primitive_restarts)
        call.restart_index = low_mask(8 * call.index_bytes);
    if (index_buffer_.address == 0)
        fail(ErrorKind::Fault, "no \"Index Buffer Setup\" comes before the draw");
    if (first_index_byte < index_buffer_.size && count > 0)
        call.indices =
            memory_.view(index_buffer_.address + first_index_byte,
                         std::min(uint64_t{count} * call.index_bytes, index_buffer_.size - first_index_byte));
    return call;
}

void DrawCallReader::issue(const cle::Packet& packet, DrawCall call, uint32_t instances) {
    call.instances = instances;
    call.base_instance = bases_.base_instance;
    bases_ = {};
    const uint64_t vertices = uint64_t{call.count} * instances;
    work_ += vertices_worth_of_a_draw + vertices;
    if (work_ > max_vertices_per_job)
        fail(ErrorKind::Fault, "the job takes too long: with {} instances of {} vertices it has over {} in all",
             instances, call.count, max_vertices_per_job);
    if (vertices > 0)
        sink_(packet, call);
}

void DrawCallReader::read_indirect_arrays(const cle::Packet& packet) {
    const auto draw = packet.as<cle::IndirectVertexArrayInstancedPrims>();
    for (uint32_t i = 0; i < draw.number_of_draw_indirect_array_records; ++i) {
        const auto record = memory_.load<IndirectArraysRecord>(indirect_record_address(draw, i));
        bases_ = {.base_instance = record.base_instance};
        issue(packet, array_call(draw.mode, record.count, record.first_vertex), record.instances);
    }
}

void DrawCallReader::read_indirect_indexed(const cle::Packet& packet) {
    const auto draw = packet.as<cle::IndirectIndexedInstancedPrimList>();
    for (uint32_t i = 0; i < draw.number_of_draw_indirect_indexed_records; ++i) {
        const auto record = memory_.load<IndirectIndexedRecord>(indirect_record_address(draw, i));
        bases_ = {.base_instance = record.base_instance, .base_vertex = record.base_vertex};
        issue(packet, indexed_call(draw, record.count, uint64_t{record.first_index} << draw.index_type),
              record.instances);
    }
}

bool DrawCallReader::read(const cle::Packet& packet) {
    using Kind = cle::PacketKind;
    switch (packet.kind) {
    case Kind::IndexBufferSetup: index_buffer_ = packet.as<cle::IndexBufferSetup>(); break;
    case Kind::BaseVertexBaseInstance: bases_ = packet.as<cle::BaseVertexBaseInstance>(); break;
    case Kind::VertexArrayPrims: {
        const auto draw = packet.as<cle::VertexArrayPrims>();
        issue(packet, array_call(draw.mode, draw.length, draw.index_of_first_vertex), 1);
        break;
    }
    case Kind::VertexArrayInstancedPrims: {
        const auto draw = packet.as<cle::VertexArrayInstancedPrims>();
        issue(packet, array_call(draw.mode, draw.instance_length, draw.index_of_first_vertex),
              draw.number_of_instances);
        break;
    }
    case Kind::IndexedPrimList: {
        const auto draw = packet.as<cle::IndexedPrimList>();
        issue(packet, indexed_call(draw, draw.length, draw.index_offset), 1);
        break;
    }
    case Kind::IndexedInstancedPrimList: {
        const auto draw = packet.as<cle::IndexedInstancedPrimList>();
        issue(packet, indexed_call(draw, draw.instance_length, draw.index_offset), draw.number_of_instances);
        break;
    }
    case Kind::IndirectVertexArrayInstancedPrims: read_indirect_arrays(packet); break;
    case Kind::IndirectIndexedInstancedPrimList: read_indirect_indexed(packet); break;
    default: return false;
    }
    return true;
}

} // namespace tepui::v3d_device

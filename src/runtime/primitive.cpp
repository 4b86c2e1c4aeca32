// Primitive assembly: which vertices make each point, line and triangle of a topology, in the order that the OpenGL
// specification gives.
#include "runtime/primitive.h"

namespace tepui::runtime {

namespace {

// Half of a quad whose corners are given in order round its edge. The last is the provoking vertex of both halves.
Primitive half_of_quad(uint32_t index, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return index % 2 == 0 ? Primitive{3, {a, b, d}, index / 2, 2} : Primitive{3, {b, c, d}, index / 2, 2};
}

Primitive strip_triangle_with_adjacency(uint32_t index, uint32_t triangles, bool last_provokes) {
    const uint32_t v = 2 * index;
    const uint32_t before = index == 0 ? 1 : v - 2;
    const uint32_t after = index + 1 == triangles ? v + 5 : v + 6;
    if (index % 2 == 0)
        return {6, {v, before, v + 2, after, v + 4, v + 3}, index, uint8_t(last_provokes ? 4 : 0)};
    return {6, {v + 2, before, v, v + 3, v + 4, after}, index, uint8_t(last_provokes ? 4 : 2)};
}

// The vertices that the first primitive takes, and that each further one adds.
struct TopologyInfo {
    uint8_t first;
    uint8_t further;
    uint8_t per_primitive;
};
constexpr TopologyInfo topologies[] = {{1, 1, 1}, {2, 2, 2}, {2, 1, 2}, {2, 1, 2}, {3, 3, 3}, {3, 1, 3}, {3, 1, 3},
                                       {4, 4, 3}, {4, 2, 3}, {3, 1, 3}, {4, 4, 4}, {4, 1, 4}, {6, 6, 6}, {6, 2, 6}};

} // namespace

unsigned vertices_per_primitive(Topology topology) {
    return topologies[unsigned(topology)].per_primitive;
}

uint32_t primitive_count(Topology topology, uint32_t vertex_count) {
    const TopologyInfo& info = topologies[unsigned(topology)];
    if (vertex_count < info.first)
        return 0;
    const uint32_t count = (vertex_count - info.first) / info.further + 1;
    if (topology == Topology::Quads || topology == Topology::QuadStrip)
        return 2 * count;
    return topology == Topology::LineLoop ? count + 1 : count;
}

Primitive primitive_at(Topology topology, uint32_t vertex_count, uint32_t index, Provoking provoking) {
    const uint32_t further = topologies[unsigned(topology)].further;
    const uint32_t v = index * further, quad = index / 2 * further, odd = index % 2;
    const bool last_provokes = provoking == Provoking::Last;
    const auto either = [&](uint32_t first, uint32_t last) { return uint8_t(last_provokes ? last : first); };
    switch (topology) {
    case Topology::Points: return {1, {v}, index, 0};
    case Topology::Lines:
    case Topology::LineStrip:
    case Topology::LineLoop: return {2, {v, v + 1 == vertex_count ? 0 : v + 1}, index, either(0, 1)};
    case Topology::Triangles: return {3, {v, v + 1, v + 2}, index, either(0, 2)};
    case Topology::TriangleStrip: return {3, {v + odd, v + 1 - odd, v + 2}, index, either(odd, 2)};
    case Topology::TriangleFan: return {3, {0, v + 1, v + 2}, index, either(1, 2)};
    case Topology::Polygon: return {3, {0, v + 1, v + 2}, 0, 0};
    case Topology::Quads: return half_of_quad(index, quad, quad + 1, quad + 2, quad + 3);
    case Topology::QuadStrip: return half_of_quad(index, quad + 2, quad, quad + 1, quad + 3);
    case Topology::LinesAdjacency:
    case Topology::LineStripAdjacency: return {4, {v, v + 1, v + 2, v + 3}, index, either(1, 2)};
    case Topology::TrianglesAdjacency: return {6, {v, v + 1, v + 2, v + 3, v + 4, v + 5}, index, either(0, 4)};
    case Topology::TriangleStripAdjacency: break;
    }
    return strip_triangle_with_adjacency(index, primitive_count(topology, vertex_count), last_provokes);
}

void assemble(Topology topology, uint32_t first, uint32_t count, std::vector<Primitive>& primitives,
              Provoking provoking) {
    for (uint32_t index = 0, total = primitive_count(topology, count); index < total; ++index) {
        Primitive& primitive = primitives.emplace_back(primitive_at(topology, count, index, provoking));
        for (unsigned corner = 0; corner < primitive.count; ++corner)
            primitive.vertices[corner] += first;
    }
}

Primitive without_adjacency(const Primitive& primitive) {
    const std::array<uint32_t, 6>& v = primitive.vertices;
    if (primitive.count == 4)
        return {2, {v[1], v[2]}, primitive.id, uint8_t(primitive.provoking - 1)};
    if (primitive.count == 6)
        return {3, {v[0], v[2], v[4]}, primitive.id, uint8_t(primitive.provoking / 2)};
    return primitive;
}

} // namespace tepui::runtime

// Primitive assembly: which vertices make each point, line and triangle of a topology, in the order that the OpenGL
// specification gives.
#include "runtime/primitive.h"

#include <algorithm>
#include <initializer_list>

namespace tepui::runtime {

namespace {

class Assembler {
public:
    Assembler(uint32_t first, std::vector<Primitive>& primitives) : first_(first), primitives_(primitives) {}

    void add(uint32_t id, uint8_t provoking, std::initializer_list<uint32_t> vertices) {
        Primitive primitive{.count = uint8_t(vertices.size()), .id = id, .provoking = provoking};
        std::transform(vertices.begin(), vertices.end(), primitive.vertices.begin(),
                       [&](uint32_t vertex) { return first_ + vertex; });
        primitives_.push_back(primitive);
    }

    // Splits a quad whose corners are given in order round its edge. The last one is the provoking vertex of both
    // halves.
    void add_quad(uint32_t id, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
        add(id, 2, {a, b, d});
        add(id, 2, {b, c, d});
    }

    void add_strip_with_adjacency(uint32_t triangles) {
        for (uint32_t i = 0; i < triangles; ++i) {
            const uint32_t v = 2 * i;
            const uint32_t before = i == 0 ? 1 : v - 2;
            const uint32_t after = i + 1 == triangles ? v + 5 : v + 6;
            if (i % 2 == 0)
                add(i, 4, {v, before, v + 2, after, v + 4, v + 3});
            else
                add(i, 4, {v + 2, before, v, v + 3, v + 4, after});
        }
    }

private:
    uint32_t first_;
    std::vector<Primitive>& primitives_;
};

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

void assemble(Topology topology, uint32_t first, uint32_t count, std::vector<Primitive>& primitives) {
    const TopologyInfo& info = topologies[unsigned(topology)];
    if (count < info.first)
        return;
    const uint32_t total = (count - info.first) / info.further + 1;
    Assembler out(first, primitives);
    for (uint32_t i = 0, v = 0; i < total; ++i, v += info.further) {
        switch (topology) {
        case Topology::Points: out.add(i, 0, {v}); break;
        case Topology::Lines:
        case Topology::LineStrip:
        case Topology::LineLoop: out.add(i, 1, {v, v + 1}); break;
        case Topology::Triangles: out.add(i, 2, {v, v + 1, v + 2}); break;
        case Topology::TriangleStrip: out.add(i, 2, {v + i % 2, v + 1 - i % 2, v + 2}); break;
        case Topology::TriangleFan: out.add(i, 2, {0, v + 1, v + 2}); break;
        case Topology::Polygon: out.add(0, 0, {0, v + 1, v + 2}); break;
        case Topology::Quads: out.add_quad(i, v, v + 1, v + 2, v + 3); break;
        case Topology::QuadStrip: out.add_quad(i, v + 2, v, v + 1, v + 3); break;
        case Topology::LinesAdjacency:
        case Topology::LineStripAdjacency: out.add(i, 2, {v, v + 1, v + 2, v + 3}); break;
        case Topology::TrianglesAdjacency: out.add(i, 4, {v, v + 1, v + 2, v + 3, v + 4, v + 5}); break;
        case Topology::TriangleStripAdjacency: return out.add_strip_with_adjacency(total);
        }
    }
    if (topology == Topology::LineLoop)
        out.add(total, 1, {count - 1, 0});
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

// Shaded vertices, and their assembly into points, lines and triangles.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace tepui::runtime {

inline constexpr unsigned max_distances = 8;

// What the fixed-function stages read of a vertex.
struct Vertex {
    std::array<float, 4> position{}; // clip coordinates
    float point_size = 1;
    std::array<float, max_distances> distances{}; // the clip distances, then the cull distances
    uint32_t layer = 0, viewport = 0; // a primitive has those of its provoking vertex
};

// The output of the last stage before the rasteriser. Varyings are words in the target's own layout: the rasteriser
// hands them to the fragment stage as they are. Words that nothing writes stay zero.
class ShadedVertices {
public:
    // Empties the list.
    void reset(uint32_t words_per_vertex) {
        words_per_vertex_ = words_per_vertex;
        resize(0);
    }
    void resize(uint32_t count) {
        vertices_.resize(count);
        words_.resize(size_t{count} * words_per_vertex_);
    }
    // Returns the new vertex's index.
    uint32_t append() {
        resize(size() + 1);
        return size() - 1;
    }

    uint32_t size() const { return uint32_t(vertices_.size()); }
    Vertex& operator[](uint32_t index) { return vertices_[index]; }
    const Vertex& operator[](uint32_t index) const { return vertices_[index]; }
    std::span<uint32_t> varyings(uint32_t index) {
        return {words_.data() + size_t{index} * words_per_vertex_, words_per_vertex_};
    }
    std::span<const uint32_t> varyings(uint32_t index) const {
        return {words_.data() + size_t{index} * words_per_vertex_, words_per_vertex_};
    }

private:
    uint32_t words_per_vertex_ = 0;
    std::vector<Vertex> vertices_;
    std::vector<uint32_t> words_;
};

enum class Topology : uint8_t {
    Points,
    Lines,
    LineStrip,
    LineLoop,
    Triangles,
    TriangleStrip,
    TriangleFan,
    Quads,
    QuadStrip,
    Polygon,
    LinesAdjacency,
    LineStripAdjacency,
    TrianglesAdjacency,
    TriangleStripAdjacency,
};

struct Primitive {
    uint8_t count = 0; // 1, 2 or 3; with adjacency, 4 or 6
    std::array<uint32_t, 6> vertices{}; // in the order of a geometry shader's inputs
    uint32_t id = 0; // gl_PrimitiveIDIn, or gl_PrimitiveID in the fragment stage
    uint8_t provoking = 0; // the entry of `vertices` that gives flat varyings
};

// 1, 2, 3, 4 or 6.
unsigned vertices_per_primitive(Topology topology);

// Which of a primitive's vertices gives its flat varyings. OpenGL's default is the last, and Vulkan's the first.
enum class Provoking : uint8_t { Last, First };

// For hardware that cuts a draw into batches: how many primitives `vertex_count` vertices make, and any one of them.
// Quads and polygons have only OpenGL's default provoking vertex.
uint32_t primitive_count(Topology topology, uint32_t vertex_count);
Primitive primitive_at(Topology topology, uint32_t vertex_count, uint32_t index, Provoking provoking);

// Appends the primitives that vertices first to first + count - 1 make, numbered from 0. A quad or polygon gives
// several triangles with one number. Vertices left over are dropped.
void assemble(Topology topology, uint32_t first, uint32_t count, std::vector<Primitive>& primitives,
              Provoking provoking = Provoking::Last);

// The line or triangle that is drawn when no geometry shader reads the adjacent vertices.
Primitive without_adjacency(const Primitive& primitive);

} // namespace tepui::runtime

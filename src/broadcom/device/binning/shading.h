// Runs a batch's vertex and geometry threads on the QPU simulator, and copies their output from the VPM.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "broadcom/device/binning/draw.h"

namespace tepui::v3d_device {

// The rows that the last shader of a pass writes for a vertex. A point size, if the shader record says that there is
// one, follows them; then come the varyings, or what transform feedback captures.
namespace binning_row {
enum : uint32_t { ClipX, ClipY, ClipZ, ClipW, ScreenX, ScreenY, Count };
}
namespace rendering_row {
enum : uint32_t { ScreenX, ScreenY, ScreenZ, InverseW, Count };
}

// The first rows of each vertex's output, one vertex after another.
struct VertexRows {
    uint32_t rows = 0;
    std::vector<uint32_t> words;

    uint32_t size() const { return uint32_t(words.size() / rows); }
    const uint32_t* operator[](uint32_t vertex) const { return words.data() + size_t{vertex} * rows; }
};

// What leaves the last shader of a pass.
struct ShadedBatch {
    VertexRows vertices;
    // Points, lines or triangles.
    std::vector<runtime::Primitive> primitives;
    // For each vertex, if there is a geometry shader.
    std::vector<uint8_t> layers;
    // Then also, for each of its invocations, the first vertex that it emitted; and last the number of vertices.
    std::vector<uint32_t> invocation_starts;
};

// One host thread's share of the GPU.
struct ShadingContext {
    Gpu& gpu;
    runtime::Counters& counters;
    unsigned worker;
};

VertexRows shade_vertices(const ShadingContext& context, const Draw& draw, const ShaderPass& pass,
                          std::span<const InputVertex> vertices, uint32_t rows);

// Runs the vertex shader and then the geometry shader.
ShadedBatch shade_primitives(const ShadingContext& context, const Draw& draw, const ShaderPass& pass,
                             const AssembledBatch& batch, uint32_t rows);

} // namespace tepui::v3d_device

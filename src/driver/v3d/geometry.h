// The stages before the rasteriser: fills the VPM, runs vertex and geometry threads, and reads the VPM back.
#pragma once

#include <optional>
#include <vector>

#include "driver/executor.h"
#include "driver/v3d/shader.h"

namespace tepui::driver {

// The VPM rows of output vertices, one vertex after another.
struct V3dVertices {
    const v3d::VertexOutputs* layout = nullptr;
    uint32_t subpixels_per_pixel = 0;
    std::vector<uint32_t> words;
    uint32_t count = 0;
    // For a geometry shader, the vertices that start a strip.
    std::vector<uint32_t> strip_starts;
    std::vector<uint8_t> layers; // of each of its vertices

    const uint32_t* vertex(uint32_t index) const { return words.data() + size_t{index} * layout->rows(); }
};

// The rendering variants of the vertex and geometry shaders, or their binning variants.
class V3dGeometryPass {
public:
    V3dGeometryPass(const qpu::Device& device, const CompiledPipeline& pipeline, bool binning);

    const v3d::VertexOutputs& outputs() const { return (geometry_ ? *geometry_ : vertex_).info().outputs; }
    void bind(const Launch& launch);
    // `primitives` matter only if there is a geometry shader.
    V3dVertices run(const Launch& launch, const VertexBatch& batch, std::span<const runtime::Primitive> primitives);

private:
    V3dVertices shade_vertices(const Launch& launch, const VertexBatch& batch);
    void load_attributes(const Launch& launch, const VertexBatch& batch, uint32_t first, unsigned lanes);
    V3dVertices shade_primitives(const GeometryInfo& geometry, const V3dVertices& inputs,
                                 std::span<const runtime::Primitive> primitives);
    void load_primitive(const V3dVertices& inputs, const runtime::Primitive& primitive, unsigned lane);
    void read_emitted_vertices(const GeometryInfo& geometry, unsigned lane, V3dVertices& out) const;
    void read_vertex(uint32_t first_row, unsigned lane, V3dVertices& out) const;

    V3dShader vertex_;
    std::optional<V3dShader> geometry_;
    qpu::Vpm vpm_;
};

// Turns the rendering pass's screen coordinates back into what the rasteriser takes. If there is a binning pass, it
// is a fault for it to have put a vertex anywhere else, and its varyings follow the rendering pass's.
void to_shaded_vertices(const runtime::Viewport& viewport, const V3dVertices& rendered, const V3dVertices* binned,
                        runtime::ShadedVertices& out);

} // namespace tepui::driver

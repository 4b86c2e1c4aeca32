// Plays the part of the hardware before the rasteriser. It cuts a draw into groups of patches, subgroups and waves,
// and hands them to the simulator's launchers.
#pragma once

#include "amd/simulator/graphics/legacy.h"
#include "driver/executor.h"
#include "driver/rdna/bound_shader.h"

namespace tepui::driver {

class RdnaGeometry {
public:
    RdnaGeometry(const CompiledPipeline& pipeline, const StagedImages& images);

    // Of the program that exports the vertices, or null if the pipeline has none.
    const rdna::ShaderLaunch* last() const;

    void run_primitives(const Launch& launch, const VertexBatch& batch, std::span<const runtime::Primitive> primitives,
                        GeometryOutput& out);
    void run_patches(const Launch& launch, const VertexBatch& batch, std::span<const runtime::Primitive> patches,
                     GeometryOutput& out);

private:
    // Vertices of the draw, or points of the tessellator's.
    struct Input {
        std::span<const rdna::VertexInput> vertices;
        std::span<const runtime::Primitive> primitives;
    };

    RdnaShader* program(rdna::HardwareStage stage) const { return programs_[unsigned(stage)].get(); }
    void begin_batch(const Launch& launch, GeometryOutput& out);
    void finish(const Launch& launch, Input input, GeometryOutput& out);
    void run_primitive_shader(const Launch& launch, Input input, GeometryOutput& out);
    void run_legacy_geometry(const Launch& launch, Input input, GeometryOutput& out);
    void run_legacy_vertices(const Launch& launch, Input input, uint32_t stream, GeometryOutput& out);

    std::array<std::unique_ptr<RdnaShader>, 4> programs_; // by HardwareStage
    RdnaBuffers buffers_;
    runtime::ScopedRegion offchip_ring_, factor_ring_, geometry_ring_, attribute_ring_;
    rdna::StreamoutCounters streamout_;
};

} // namespace tepui::driver

// The stages before the rasteriser, for one draw. A wave runs one of:
//
//     vertex      vertex + geometry      vertex + control      evaluation      evaluation + geometry
//
// A vertex that comes out has word 4 * location + component for each varying and each captured output.
#pragma once

#include <functional>

#include "driver/a6xx/stage.h"
#include "driver/executor.h"
#include "driver/tessellation.h"

namespace tepui::driver {

class A6xxGeometry {
public:
    // Allocates the tessellation buffers if the pipeline needs them, and notes them in `added`.
    A6xxGeometry(const Launch& launch, const A6xxStages& stages, adreno::Wave& wave, A6xxDrawMemory& added);

    // As in Executor.
    void shade_vertices(const VertexBatch& batch, runtime::ShadedVertices& out);
    void shade_geometry(const VertexBatch& batch, std::span<const runtime::Primitive> primitives, GeometryOutput& out);
    void shade_patches(const VertexBatch& batch, std::span<const runtime::Primitive> patches, GeometryOutput& out);

private:
    // Gives a component of an input of a wave's first stage, for one of its items: a vertex, or a point of a domain.
    using Inputs = std::function<uint32_t(const ir3::RegisterBinding& input, unsigned component, uint32_t item)>;

    A6xxStage& stage(Stage which) const { return *stages_[unsigned(which)]; }
    Inputs vertex_inputs(const VertexBatch& batch) const;
    void run_alone(A6xxStage& shader, uint32_t items, const Inputs& inputs, runtime::ShadedVertices& out);
    void run_with_geometry(A6xxStage& first, std::span<const runtime::Primitive> primitives, const Inputs& inputs,
                           GeometryOutput& out);
    void run_control(const VertexBatch& batch, std::span<const runtime::Primitive> patches);
    void run_evaluation(const DomainBatch& domain, GeometryOutput& out);
    // Appends a vertex for each lane. A geometry shader's flags go to `flags`.
    void collect(const A6xxStage& from, adreno::LaneMask lanes, runtime::ShadedVertices& out,
                 std::vector<uint32_t>* flags = nullptr) const;

    const Launch& launch_;
    const A6xxStages& stages_;
    adreno::Wave& wave_;
    uint32_t vertex_words_ = 0;
    runtime::ScopedRegion factors_, parameters_;
    uint32_t buffered_patches_ = 0; // how many those hold
};

} // namespace tepui::driver

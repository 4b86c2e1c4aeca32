// Runs the stages before the rasteriser on a batch of assembled primitives. A wave runs one of:
//
//     vertex      vertex + geometry      vertex + hull      domain      domain + geometry
//
// A hull shader leaves its outputs and the tessellation levels in buffers in memory. The tessellator reads the levels
// from there, and the domain shader the rest, by the patch's number within its subdraw.
#pragma once

#include <functional>
#include <optional>

#include "freedreno/device/draw/linkage.h"
#include "freedreno/device/draw/streamout.h"
#include "freedreno/device/draw/vertex_fetch.h"
#include "freedreno/device/gpu.h"
#include "freedreno/simulator/chain.h"
#include "runtime/tessellator.h"

namespace tepui::adreno {

struct ShadedBatch {
    runtime::ShadedVertices vertices;
    std::array<std::vector<runtime::Primitive>, vertex_streams> streams;
    // For the statistics.
    uint64_t input_primitives = 0, vertex_invocations = 0, domain_invocations = 0, geometry_invocations = 0;
};

// What one worker needs for a batch.
struct GeometryJob {
    Wave& wave;
    runtime::Tessellator& tessellator;
    uint32_t view;
    uint32_t first_patch; // in the tessellation buffers
    ShadedBatch& out;
};

class GeometryStages {
public:
    GeometryStages(Gpu& gpu, const DrawCall& draw, const runtime::DrawCall& call, runtime::Provoking provoking);

    bool tessellates() const { return hull_.has_value(); }
    bool has_geometry_shader() const { return geometry_.has_value(); }
    // Of the primitives that come out: 1, 2 or 3.
    unsigned corners() const;
    // So many primitives make a batch whose vertices take little memory.
    uint32_t batch_primitives() const;
    const VertexOutputs& outputs() const { return outputs_; }
    // Whether batches must run one after another, because a shader stores where others may look.
    bool has_side_effects() const;

    // Workers may call this at the same time.
    void shade(runtime::AssembledBatch batch, const GeometryJob& job);

private:
    struct DomainPoint {
        runtime::TessPoint place;
        uint32_t patch; // in the tessellation buffers
        uint32_t primitive_id;
    };
    // Where the first stage of a wave gets its inputs: for each lane, an index into the batch's vertices or points.
    using LaneItems = std::array<uint32_t, single_wave_lanes>;
    using LoadInputs = std::function<void(const LaneItems& items, LaneMask lanes)>;

    void load_vertices(const GeometryJob& job, const runtime::AssembledBatch& batch, const LaneItems& items,
                       LaneMask lanes);
    void load_points(const GeometryJob& job, std::span<const DomainPoint> points, const LaneItems& items,
                     LaneMask lanes);
    void shade_patches(const GeometryJob& job, const runtime::AssembledBatch& batch);
    void tessellate(const GeometryJob& job, uint32_t patch, std::vector<DomainPoint>& points,
                    std::vector<runtime::Primitive>& primitives);
    void finish(const GeometryJob& job, ShaderState& shader, uint32_t items, std::vector<runtime::Primitive> primitives,
                const LoadInputs& load);
    void shade_geometry(const GeometryJob& job, ShaderState& first, std::span<const runtime::Primitive> primitives,
                        const LoadInputs& load);
    void assemble_strips(std::span<const uint32_t> flags, ShadedBatch& out) const;

    const Words& registers_;
    runtime::Memory& memory_;
    runtime::Provoking provoking_;
    unsigned input_corners_;
    ShaderState vertex_;
    std::optional<ShaderState> hull_, domain_, geometry_;
    VertexFetch fetch_;
    VertexOutputs outputs_;
    runtime::TessMode tess_mode_;
    ChainShape hull_shape_, geometry_shape_;
};

} // namespace tepui::adreno

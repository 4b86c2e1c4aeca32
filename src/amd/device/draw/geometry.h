// The stages between the index fetcher and the clipper. Each takes vertices and primitives, and hands them on.
#pragma once

#include <functional>

#include "amd/device/draw/stages.h"
#include "amd/simulator/graphics/subgroups.h"
#include "runtime/draw/renderer.h"

namespace tepui::amd_device {

// From the index fetcher, or from the tessellator.
struct StageInput {
    std::vector<rdna::VertexInput> vertices;
    std::vector<runtime::Primitive> primitives;
    uint32_t offchip_offset = 0;
};

// What one worker has made of its batch.
struct StageOutput {
    unsigned worker = 0;
    runtime::Geometry& geometry;
    std::array<uint64_t, StatisticCount> statistics{};
};

// NGG, or the legacy stages that do its work.
class LastStage {
public:
    virtual ~LastStage() = default;

    // Appends to the geometry.
    virtual void shade(const StageInput& input, StageOutput& output) = 0;
    // Whether batches may be shaded at the same time. It is known once one has been.
    virtual bool is_parallel() const = 0;
};

std::unique_ptr<LastStage> make_primitive_stage(const DrawContext& context);
std::unique_ptr<LastStage> make_legacy_stages(const DrawContext& context);

// What the last stage's registers have in common.
rdna::VertexLayout decode_vertex_layout(const Registers& registers);
runtime::AssemblyRules decode_assembly_rules(const Registers& registers);
rdna::SubgroupLimits decode_subgroup_limits(const Registers& registers);
rdna::SubgroupVgprs decode_subgroup_vgprs(const Registers& registers);
runtime::Topology decode_output_topology(const Registers& registers);
// The statistic that counts the vertices which enter the last stage.
Statistic vertex_statistic(const Registers& registers);

} // namespace tepui::amd_device

// The geometry engine's part before a geometry stage: it deals primitives and their vertices out to subgroups. Both
// NGG and the legacy geometry shader run as one workgroup for each, first over its vertices and then its primitives.
#pragma once

#include <functional>

#include "amd/simulator/graphics/vertex_exports.h"

namespace tepui::rdna {

struct Subgroup {
    struct Input {
        std::array<uint16_t, 6> vertices{}; // indices into the subgroup's
        uint32_t primitive_id = 0;
        uint32_t invocation = 0;
    };
    std::vector<VertexInput> vertices;
    std::vector<Input> primitives;
    uint32_t offchip_offset = 0; // after tessellation: where the hull shader's group left its outputs
};

struct SubgroupLimits {
    uint32_t vertices = 256;
    uint32_t primitives = 256; // each invocation counts
    uint32_t invocations = 1;
    bool shares_provoking_vertices = true; // a shader that hands the primitive's ID on through them cannot
};

// Fills each subgroup with primitives until it has as many of them, or of their vertices, as the limits allow. It
// always takes one. A vertex that primitives of one subgroup share is listed once.
void form_subgroups(const SubgroupLimits& limits, std::span<const VertexInput> vertices,
                    std::span<const runtime::Primitive> primitives, const std::function<void(Subgroup&)>& run);

// How many of each half's VGPRs the hardware fills.
struct SubgroupVgprs {
    unsigned primitive = 5, vertex = 4;
};

class SubgroupLauncher : public VertexLauncher {
public:
    using VertexLauncher::VertexLauncher;

protected:
    // Loads all but s2. With `passthrough`, v0 holds the primitive as it is to be exported.
    std::span<Wave> start_subgroup(const Subgroup& subgroup, uint32_t threads, SubgroupVgprs vgprs, bool passthrough);
};

} // namespace tepui::rdna

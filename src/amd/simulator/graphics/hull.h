// The stage before the tessellator: one workgroup runs the vertex shader for the input control points of some patches,
// and then the control shader for their output ones. It exports nothing, and leaves its results in two rings.
#pragma once

#include "amd/simulator/graphics/vertex_exports.h"
#include "util/tess_mode.h"

namespace tepui::rdna {

struct PatchGroup {
    std::span<const VertexInput> vertices; // patch after patch
    std::span<const runtime::Primitive> patches; // for their IDs
    uint32_t output_points = 1; // of a patch
    unsigned vertex_vgprs = 4;
    uint32_t offchip_offset = 0, factor_offset = 0;
};

// Of each patch in the factor ring.
constexpr unsigned factor_words(TessDomain domain) {
    return outer_level_count(domain) + inner_level_count(domain);
}
// What the tessellator reads for a patch of the group whose part of that ring starts at `address`.
TessLevels read_factors(runtime::Memory& memory, uint64_t address, TessDomain domain, uint32_t patch);

class HullLauncher : public VertexLauncher {
public:
    using VertexLauncher::VertexLauncher;
    void run(const PatchGroup& group);
};

} // namespace tepui::rdna

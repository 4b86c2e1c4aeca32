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

class HullLauncher : public VertexLauncher {
public:
    using VertexLauncher::VertexLauncher;
    void run(const PatchGroup& group);
    // What the tessellator takes for a patch of the last group, whose part of the factor ring starts at `address`.
    TessLevels levels(uint64_t address, TessDomain domain, uint32_t patch) const;

    void message(const Wave& wave, uint32_t message) override;

private:
    // On RDNA3 a group may say by a message that all its levels are 0, or all 1, and store none.
    std::optional<float> common_level_;
};

} // namespace tepui::rdna

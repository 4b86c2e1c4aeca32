// Transform feedback in a primitive shader, for the chips that have no legacy stages.
#pragma once

#include "amd/compiler/abi/geometry_inputs.h"

namespace tepui::rdna {

constexpr uint32_t null_primitive = 1U << 31;
// Streams other than the first have only points. Their words count as null for the rasteriser.
constexpr uint32_t stream_mark(uint32_t stream) {
    return stream == 0 ? 0 : null_primitive | stream << 10;
}

// The primitive of each thread, whose vertices lie in LDS.
struct HeldPrimitives {
    nir::Value word; // as it is exported, with 10 bits for each vertex
    nir::Value corners;
    const VertexLayout& layout;
    uint32_t address;
};

// Counts the primitives of each of launch.counted_streams, and stores their captured outputs. It must run in all lanes
// of a subgroup of at most `waves` waves, and adds to launch.lds_bytes.
void capture_primitives(nir::Builder& b, const FeedbackInfo& feedback, const HeldPrimitives& held, uint32_t waves,
                        ShaderLaunch& launch);

// Makes a vertex or evaluation shader leave its outputs in LDS as well, and gives the part that captures them.
nir::Shader capture_vertices(nir::Shader& shader, ShaderLaunch& launch);

} // namespace tepui::rdna

// One draw with all the state that it needs, so that any thread can work on it while the binning list moves on.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "broadcom/device/binning/draw_state.h"
#include "broadcom/device/binning/pipeline.h"
#include "runtime/draw/assembly.h"
#include "util/bits.h"

namespace tepui::v3d_device {

using runtime::AssembledBatch;
using runtime::DrawCall;
using runtime::DrawPosition;
using runtime::InputVertex;
uint32_t count = 0; // of vertices or indices, in each instance
uint32_t instances = 1, base_instance = 0;
// Added to each index. Without indices, it is the first vertex.
uint32_t base_vertex = 0;

uint8_t index_bytes = 0; // 0 if there are no indices
bool restarts = false; // at an index of all ones
// From the first index to the end of the index buffer, which may come before the last.
std::span<const uint8_t> indices;
};

// Shaders apply the scales themselves. The clipper needs them for the vertices that it makes.
struct ViewportState {
    std::array<float, 2> half_size{}, centre{}; // in pixels
    float z_scale = 0, z_offset = 0;
};

struct Draw {
    const char* packet_title = "";
    DrawCall call;
    DrawState state;
    ViewportState viewport;
    std::shared_ptr<const Pipeline> pipeline;
    bool captures = false;
    std::vector<cle::TransformFeedbackOutputDataSpec> capture_specs;

    runtime::Provoking provoking() const {
        return state.config.direct3d_provoking_vertex ? runtime::Provoking::First : runtime::Provoking::Last;
    }

    runtime::AssemblyRules assembly_rules() const {
        // A geometry shader multiplies its input, and a batch's output must stay small. The VPM bounds a thread's.
        constexpr uint32_t geometry_threads_per_batch = 8;
        const auto& geometry = pipeline->binning.geometry;
        if (!geometry)
            return {.provoking = provoking()};
        return {divide_up(geometry_threads_per_batch * geometry->lanes, pipeline->geometry_invocations), provoking(),
                true};
    }
};

} // namespace tepui::v3d_device

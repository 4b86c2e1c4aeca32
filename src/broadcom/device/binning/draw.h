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

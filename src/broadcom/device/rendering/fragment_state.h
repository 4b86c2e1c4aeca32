// A draw's packets, turned into the runtime's terms once for all its tiles.
#pragma once

#include <optional>

#include "broadcom/device/binning/draw_state.h"
#include "broadcom/device/programs/programs.h"
#include "broadcom/device/rendering/frame_config.h"
#include "runtime/coverage.h"

namespace tepui::v3d_device {

// Where V3D puts its four samples.
inline constexpr runtime::SamplePattern four_samples{
    4, {{{0.375, 0.125}, {0.875, 0.375}, {0.125, 0.625}, {0.625, 0.875}}}, {0, 2, 1, 3}};

struct FragmentState {
    FragmentState(const FrameConfig& config, Programs& programs, const DrawState& draw);

    const DrawState& draw;
    Shader shader;

    // Without oversampling, a multisampled frame's four samples all lie at the pixel's centre.
    runtime::RasterRules rules;
    runtime::Span columns, rows;
    // Of the frame's samples, those that the sample mask lets through.
    unsigned enabled_samples = 0;
    bool shades_each_sample = false;

    runtime::DepthStencilState depth_stencil;
    // A shader that writes no depth has its pixels tested, and counted, before it starts.
    bool tests_early = false;
    // For one that does, early Z may still drop the pixels that fail, by a test that writes nothing.
    std::optional<runtime::DepthStencilState> early_z;
    std::optional<runtime::DepthOffset> depth_offset;
    float least_depth = 0, most_depth = 1;

    // Only the targets in which the write mask leaves a channel.
    std::array<std::optional<runtime::ColorWrite>, max_render_targets> targets;

    // Those that the draw may read or write.
    BufferSet buffers() const {
        if (depth_stencil.tests_stencil)
            return all_buffers;
        return color_buffers | (depth_stencil.uses_depth() ? 1U << depth_buffer : 0);
    }
};

} // namespace tepui::v3d_device

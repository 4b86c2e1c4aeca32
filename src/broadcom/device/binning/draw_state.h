// The state that a binning list sets for rendering. The hardware copies these packets into each tile list that a draw
// touches; here the tile lists point to one copy.
#pragma once

#include <array>
#include <cstdint>

#include "broadcom/device/packets/packets.h"

namespace tepui::v3d_device {

struct DrawState {
    // Culling, the polygon mode, the provoking vertex and the Z clipping mode have been applied by the binner.
    cle::CfgBits config;
    cle::ClipWindow clip_window;
    cle::ClipperZMinMaxClippingPlanes z_planes;
    cle::DepthOffset depth_offset;
    cle::DepthBoundsTestLimits depth_bounds;
    cle::StencilCfg front_stencil, back_stencil;
    cle::SampleState sample_state{.coverage = 1, .mask = 0xf};

    uint32_t blend_enables = 0; // a bit for each target
    std::array<cle::BlendCfg, 8> blend; // by target
    cle::BlendConstantColor blend_color;
    uint32_t color_write_masks = 0; // four bits for each target; a set bit keeps the channel as it was

    uint32_t occlusion_query_address = 0; // 0 if there is no query
    float point_size = 1, line_width = 1;

    // A bit for each varying.
    uint64_t flat_flags = 0, noperspective_flags = 0, centroid_flags = 0;
    cle::GlShaderStateRecord shaders;
    // Of the packet that drew, for the message of a fault.
    uint32_t draw_address = 0;
    // Its place in Bins::draws().
    uint32_t index = 0;
};

} // namespace tepui::v3d_device

// The fixed-function state that an application sets for a draw. The defaults are OpenGL's.
#pragma once

#include "compiler/interface.h"
#include "driver/framebuffer.h"

namespace tepui::driver {

// Row 0 at the bottom, z from -w to w, counter-clockwise fronts, points of one pixel, and no viewport yet.
runtime::SetupState opengl_setup();
// Nothing is drawn outside it. A scissor narrows its columns and rows further.
runtime::DrawViewport confined_viewport(const runtime::Viewport& transform);
// The standard positions of Vulkan and Direct3D, for 1, 2, 4 or 8 samples.
runtime::SamplePattern standard_sample_pattern(unsigned samples);

// As in runtime::ColorTarget.
struct ColorState {
    uint8_t write_mask = 15;
    std::optional<runtime::Blend> blend; // a second source is the shader's colour 1
    std::optional<uint8_t> logic_op;
};

struct RasterState {
    // With no viewport, one covers the framebuffer. Without a point size, each vertex has its own. The draw sets the
    // masks of distances and the sample positions.
    runtime::SetupState setup = opengl_setup();
    uint8_t clip_planes = 0xff; // the clip distances that are enabled
    bool discards_primitives = false; // nothing is rasterised
    runtime::DepthStencilState tests;
    std::array<ColorState, runtime::max_color_targets> colors;

    // These count only in a multisampled framebuffer.
    bool multisampling = true; // otherwise a pixel's centre stands for all its samples
    bool sample_shading = false; // VariantKey::sample_shading must agree
    uint8_t sample_mask = 0xff;
    bool alpha_to_coverage = false, alpha_to_one = false;
};

// What the Renderer takes. `fragment` is null if there is no such stage.
runtime::DrawState make_draw_state(const RasterState& raster, const Framebuffer& framebuffer,
                                   const Interface& last_vertex_stage, const Interface* fragment);

} // namespace tepui::driver

// Draws primitives: coverage in quads, user clipping, the fragment shader, the depth test and the framebuffer write.
#pragma once

#include <functional>

#include "runtime/framebuffer.h"
#include "runtime/primitive.h"
#include "runtime/quad.h"
#include "runtime/texture.h"
#include "runtime/viewport.h"

namespace tepui::runtime {

struct RasterState {
    Viewport viewport;
    uint8_t clip_mask = 0; // the entries of Vertex::distances that clip
    uint8_t cull_mask = 0; // and those that cull
    bool program_point_size = false; // otherwise a point is one pixel
    bool depth_test = false; // which also writes depth
    Compare depth_compare = Compare::Less;
    bool early_depth_test = false; // before the shader, whatever it discards or writes
    uint8_t color_mask = 0xff; // the targets that the shader writes
};

// Work that a caller may spare the rasteriser when the fragment shader has no side effects.
struct ShortCuts {
    // If not empty, one entry for each quad of the framebuffer, row by row: the last time at which anything reads it.
    // A quad that is not read after `now` may be left as it was.
    std::span<const uint32_t> last_read;
    uint32_t now = 0;
    // The shader's results depend only on its varyings and on what a whole primitive shares. Where the vertices'
    // varyings are alike and so are all results of the first batch, the rest of the primitive gets those results.
    bool position_independent = false;
};

using FragmentShader = std::function<void(const QuadBatch& batch, std::span<QuadOutput> outputs)>;

void rasterize(const RasterState& state, const ShortCuts& short_cuts, const ShadedVertices& vertices,
               std::span<const Primitive> primitives, const FragmentShader& shader, const Framebuffer& framebuffer);

} // namespace tepui::runtime

// The fixed-function state of a draw that goes straight to memory, in terms that no chip owns. A device decodes its
// registers into this, and the Renderer does the rest.
//
// Window coordinates are the surfaces' own: pixel (0, 0) is the first in memory, and has its centre at (0.5, 0.5).
#pragma once

#include <optional>
#include <vector>

#include "runtime/blend.h"
#include "runtime/coverage.h"
#include "runtime/depth_stencil.h"
#include "runtime/draw/fragments.h"
#include "runtime/texture.h"
#include "runtime/viewport.h"

namespace tepui::runtime {

// Some layers of one level of an image. The scissors must keep a draw within it.
struct Attachment {
    // Its address, format, samples and placement count, and its size if it has no placement. Its swizzle says which
    // stored channel holds each of the shader's, as when it is sampled.
    Texture texture;
    uint8_t level = 0;
    // Slices, if the image is 3D. A primitive's layer counts from the first, and is clamped to the last.
    uint32_t first_layer = 0, layers = 1;
};

struct ColorTarget {
    Attachment attachment;
    uint8_t write_mask = 15; // of the shader's red, green, blue and alpha
    // Its inputs are clamped to the range of a normalised format. Integers are not blended.
    std::optional<Blend> blend;
    // A truth table with the result in bit 2 * source + stored, so 12 copies. It acts on the stored bits.
    std::optional<uint8_t> logic_op;
    bool wraps = false; // an integer that is too large keeps its low bits, instead of being clamped
};

struct DrawViewport {
    Viewport transform;
    // All scissors together. Nothing else confines a primitive to the viewport.
    Span columns, rows;
    // What a depth is clamped to, before a fixed-point format clamps it again. They may be infinite.
    float least_depth = 0, most_depth = 1;
};

enum class PolygonMode : uint8_t { Fill, Line, Point };
// A parallelogram has its ends along the minor axis. The diamond-exit rule covers whole pixels.
enum class LineShape : uint8_t { DiamondExit, Rectangle, Parallelogram };

struct LineStipple {
    uint16_t pattern = 0xffff; // from the lowest bit up
    uint32_t factor = 1;
    bool continues = false; // a line that starts where the last one ended goes on with its pattern
};

// A pixel is drawn if `rule` has the bit whose number says which of the rectangles hold the pixel.
struct WindowRectangles {
    std::array<Span, 4> columns, rows;
    uint16_t rule = 0xffff;
};

struct FaceState {
    bool is_culled = false;
    PolygonMode mode = PolygonMode::Fill;
    std::optional<DepthOffset> depth_offset; // in every polygon mode
};

// From clip coordinates to covered samples.
struct SetupState {
    // A vertex that names one past the last gets the first.
    std::vector<DrawViewport> viewports;

    std::optional<WindowRectangles> window_rectangles;

    bool clips_near = true, clips_far = true;
    bool near_is_zero = true; // the near plane is z = 0, and not z = -w
    bool clips_points_at_viewport = false; // a point vanishes with its centre, instead of sliding out of view
    uint8_t clip_mask = 0, cull_mask = 0; // the entries of Vertex::distances that clip, and that cull

    bool front_is_clockwise = false; // as seen with row 0 at the top, like Vulkan's frontFace
    FaceState front, back;
    bool draws_rectangles = false; // a triangle stands for the rectangle that has its three corners

    std::optional<float> point_size; // or else each vertex has its own
    float least_point_size = 0, most_point_size = 8192;
    float line_width = 1;
    LineShape line_shape = LineShape::DiamondExit;
    // Where two diamonds touch side by side, the end of a flat line lies in the right one, and not as OpenGL's ideal
    // rule has it in the left. A line from x = 2 to x = 4 then lights pixels 2 and 3, as the Radeon's parallelogram
    // does.
    bool line_ends_lean_right = false;
    std::optional<LineStipple> stipple;

    // With one sample here and several in the attachments, it stands for them all. With several here and one there,
    // any of them covers the pixel.
    RasterRules rules;
};

// What the fragment shader does, which decides when depth and stencil can be tested.
struct FragmentTraits {
    unsigned wave_quads = 16; // at most max_wave_quads
    bool mixes_primitives = true; // in one wave
    // So many invocations share a pixel. Number n takes the samples whose index is n modulo that.
    unsigned invocations_per_pixel = 1;
    bool forces_early_tests = false;
    bool may_discard = false;
    // It then runs on one core, and also for samples that will fail their tests.
    bool has_side_effects = false;
    bool writes_depth = false, writes_stencil = false, writes_sample_mask = false;
};

// Work that a caller may spare the Renderer when the fragment shader has no side effects. Its counts then fall short.
struct ShortCuts {
    // If not empty, one entry for each quad of the framebuffer, in rows of `row_quads`: the last time at which anything
    // reads it. A quad that is not read after `now` may be left as it was.
    std::span<const uint32_t> last_read;
    uint32_t row_quads = 0, now = 0;
    // The shader's results depend only on its varyings and on what a whole primitive shares. Where the vertices'
    // varyings are alike and so are the results of the first quads, the rest of the primitive gets those results.
    bool position_independent = false;

    bool skips(int32_t x, int32_t y) const { return !last_read.empty() && last_read[y / 2 * row_quads + x / 2] <= now; }
};

struct DrawState {
    SetupState setup;
    FragmentTraits shader;

    unsigned samples = 1; // of the attachments
    uint8_t sample_mask = 0xff;
    bool alpha_to_coverage = false, alpha_to_one = false;

    // The depth's format is R16, R24X8, X8R24 or R32. The bounds in `tests` are words of that format, as
    // encode_depth() makes them. A test whose attachment is missing passes.
    std::optional<Attachment> depth, stencil;
    uint8_t stencil_byte = 0; // within a texel of its attachment, which may be the depth's too
    DepthStencilState tests;

    // With a factor that names the second source, that is the shader's colour 1.
    std::array<std::optional<ColorTarget>, max_color_targets> colors;
    // If set, nothing is shaded: each covered pixel of this gets the mean of its samples in colour target 0.
    std::optional<Attachment> resolve_target;

    ShortCuts short_cuts;
    // An even number: few enough that a small window keeps several cores busy, and enough that most waves are full.
    int32_t band_rows = 16;
};

} // namespace tepui::runtime

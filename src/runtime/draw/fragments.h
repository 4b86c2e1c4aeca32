// What passes between the Renderer and a fragment shader: a wave of quads, and the wave's results.
// Lane 4 * q + n is pixel (x + n % 2, y + n / 2) of quad q. No two quads of a wave share a sample.
#pragma once

#include <array>
#include <span>

#include "runtime/planes.h"
#include "runtime/primitive.h"
#include "util/bits.h"

namespace tepui::runtime {

inline constexpr unsigned max_color_targets = 8;
inline constexpr unsigned max_wave_quads = 32, max_wave_lanes = 4 * max_wave_quads;

// The weights of a primitive's vertices 1 and 2. Vertex 0 has the rest.
struct Barycentric {
    float i = 0;
    float j = 0;
};

// Clipping never makes new vertices for a shader: the weights are those of the primitive's own.
struct DrawnPrimitive {
    // In the order of Primitive::vertices. A line or point repeats its last.
    std::array<std::span<const uint32_t>, 3> varyings;
    uint8_t provoking = 0; // which of them gives flat varyings
    uint8_t corners = 3; // of what is drawn, so 1 or 2 for a triangle in those polygon modes
    bool front_facing = true;
    uint32_t id = 0, layer = 0, viewport = 0;
    PrimitivePlanes planes;
    double depth_offset = 0; // to be added to planes.z

    // A point may be any corner of a triangle that is drawn as points: the one that has all the weight.
    unsigned vertex_of_point() const {
        return planes.weights[0].at_origin != 0 ? 1 : planes.weights[1].at_origin != 0 ? 2 : 0;
    }
};

struct FragmentQuad {
    const DrawnPrimitive* primitive = nullptr;
    int32_t x = 0, y = 0;
    // What the primitive covers, which places the centroid, and what is left of it for this invocation. A lane with
    // no sample in `coverage` is a helper.
    QuadCoverage covered = 0, coverage = 0;
    uint8_t sample = 0; // which of the pixel's invocations this is
};

// Where in its pixel a lane takes a value.
enum class PixelPlace : uint8_t { Centre, Centroid, Sample };

// Each function writes a float's bits for every lane of the wave's quads.
struct FragmentWave {
    std::span<const FragmentQuad> quads;
    const SamplePattern& pattern;

    // The weights of vertices 1 and 2. Vertex 0 has the rest.
    void perspective_weights(PixelPlace place, uint32_t* i, uint32_t* j) const;
    void linear_weights(PixelPlace place, uint32_t* i, uint32_t* j) const;
    // The perspective weights divided by w, for a shader that interpolates at places of its own.
    void weights_over_w(PixelPlace place, uint32_t* i, uint32_t* j) const;
    void inverse_w(PixelPlace place, uint32_t* values) const;
    void depth(PixelPlace place, uint32_t* values) const; // with its offset, and not clamped
    void position(PixelPlace place, uint32_t* x, uint32_t* y) const;
    // Both run from 0 to 1 over a point, and rise with x and y.
    void point_coordinates(PixelPlace place, uint32_t* s, uint32_t* t) const;

    QuadPlaces places(const FragmentQuad& quad, PixelPlace place) const;
};

using WaveWords = std::array<uint32_t, max_wave_lanes>;

// Only `alive` is set before the shader runs. It must write whatever else the state says that it writes.
struct FragmentOutputs {
    // By target and channel: floats of 32 bits, or integers.
    alignas(32) std::array<std::array<WaveWords, 4>, max_color_targets> colors;
    WaveWords depth, stencil, sample_mask;
    WaveWords coverage_alpha; // the float that alpha to coverage takes, which is usually colour 0's alpha
    std::array<uint8_t, max_wave_quads> alive; // a bit for each lane of a quad; the shader clears those it discards
};

// A device's fragment stage. Workers call it at the same time, each with its own number in the WorkerPool.
class WaveShader {
public:
    virtual void shade(unsigned worker, const FragmentWave& wave, FragmentOutputs& outputs) = 0;

protected:
    ~WaveShader() = default;
};

} // namespace tepui::runtime

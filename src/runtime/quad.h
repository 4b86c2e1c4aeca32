// What passes between the rasteriser and a fragment shader: 2x2 blocks of pixels.
// Lane 0 of a quad is at (x, y), lane 1 at (x + 1, y), lane 2 at (x, y + 1) and lane 3 at (x + 1, y + 1).
// Window coordinates are OpenGL's: y grows upwards, and pixel centres lie at halves.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "runtime/format.h"
#include "util/bits.h"

namespace tepui::runtime {

inline constexpr unsigned max_color_targets = 8;
inline constexpr unsigned max_batch_quads = 32;

// The weights of a primitive's vertices 1 and 2. Vertex 0 has the rest.
struct Barycentric {
    float i = 0;
    float j = 0;
};

// Every lane has values, covered or not.
struct Quad {
    uint16_t x = 0;
    uint16_t y = 0;
    uint8_t coverage = 0; // a bit for each lane, never none; the other lanes are helpers
    std::array<float, 4> z{}; // gl_FragCoord.z
    std::array<float, 4> inverse_w{}; // gl_FragCoord.w
    std::array<Barycentric, 4> perspective{};
    std::array<Barycentric, 4> linear{}; // for noperspective; in a point, whose vertices are alike, gl_PointCoord

    uint32_t lane_x(unsigned lane) const { return x + (lane & 1); }
    uint32_t lane_y(unsigned lane) const { return y + (lane >> 1); }
};

// From 1 to max_batch_quads quads of one primitive.
struct QuadBatch {
    std::span<const Quad> quads;
    // The varying words of its vertices. Vertex 0 is the provoking one. A line repeats it as vertex 2, a point twice.
    std::array<std::span<const uint32_t>, 3> varyings;
    uint8_t vertex_count = 3;
    bool front_facing = true;
    uint32_t primitive_id = 0;

    uint32_t flat(uint32_t word) const { return varyings[0][word]; }
    // Exact when the vertices agree.
    float interpolate(uint32_t word, Barycentric at) const {
        const uint32_t v0 = varyings[0][word], v1 = varyings[1][word], v2 = varyings[2][word];
        const float base = as_float(v0);
        return v0 == v1 && v0 == v2 ? base : base + at.i * (as_float(v1) - base) + at.j * (as_float(v2) - base);
    }
};

// A shader's results for one quad. The rasteriser sets `alive` to the coverage, `depth` to z and the colours to zero.
struct QuadOutput {
    uint8_t alive = 0; // the shader clears the bit of each lane that it discards
    std::array<float, 4> depth{};
    std::array<std::array<Texel, 4>, max_color_targets> color{}; // by target, then lane; 32-bit floats or integers
};

} // namespace tepui::runtime

// What the rasteriser knows about each lane of a fragment wave, in the terms of a shader. Lane 4 * q + n is pixel n of
// quad q. For whole rows of weights, runtime::FragmentWave's own functions are faster.
#pragma once

#include "driver/launch.h"
#include "runtime/draw/fragments.h"

namespace tepui::driver {

// Quads of one primitive, at most Executor::wave_quads() of them.
class Fragments : public runtime::FragmentWave {
public:
    Fragments(const Launch& launch, const runtime::FragmentWave& wave) : FragmentWave(wave), launch_(launch) {}

    unsigned lanes() const { return 4 * unsigned(quads.size()); }
    const runtime::DrawnPrimitive& primitive() const { return *quads[0].primitive; }
    // A bit for each lane that is no helper. A wave has at most 64 lanes.
    uint64_t covered() const;
    uint32_t x(unsigned lane) const { return quads[lane / 4].x + lane % 2; }
    uint32_t y(unsigned lane) const { return quads[lane / 4].y + lane / 2 % 2; }
    uint32_t sample_id(unsigned lane) const { return quads[lane / 4].sample; }
    uint32_t sample_mask_in(unsigned lane) const;

    // What a place means in this draw. Where each sample is shaded, the centroid is the sample; where not, the sample
    // is the centre.
    runtime::PixelPlace effective(runtime::PixelPlace place) const;
    // Where that lies within the lane's pixel, from 0 to 1.
    runtime::WindowPoint place_in_pixel(unsigned lane, runtime::PixelPlace place) const;
    runtime::Barycentric weights(unsigned lane, const runtime::WindowPoint& in_pixel, bool perspective) const;

    // The varying words of vertex 0, 1 or 2. All three of a point are the same.
    std::span<const uint32_t> varyings(unsigned vertex) const;
    uint32_t flat(uint32_t word) const { return primitive().varyings[primitive().provoking][word]; }
    // Exact when the vertices agree.
    float interpolate(uint32_t word, runtime::Barycentric at) const;

    // gl_FragCoord, by the origin and pixel centre of the fragment stage's interface.
    std::array<float, 4> frag_coord(unsigned lane) const;
    // gl_PointCoord, whose second part falls as y rises.
    std::array<float, 2> point_coord(unsigned lane) const;
    // Framebuffer fetch: what a colour target holds under the lane. Zeros outside the target.
    runtime::Texel stored_color(unsigned lane, unsigned target, unsigned sample) const;

private:
    const Launch& launch_;
};

} // namespace tepui::driver

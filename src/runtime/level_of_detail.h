// How far a lookup minifies its texture, and so which levels it reads, by the equations of the Vulkan specification.
#pragma once

#include "runtime/texture_lanes.h"

namespace tepui::runtime {

template <size_t N>
struct Detail {
    FloatLanes<N> lod; // with both biases, but not clamped
    // An anisotropic lookup averages so many probes, spread along its longer gradient. `most_probes` is the largest
    // count, and unless that is above 1 the two arrays mean nothing.
    int32_t most_probes = 1;
    IntLanes<N> probes;
    VectorLanes<N> major_axis;
};

template <size_t N>
void find_detail(const Texture& texture, const Sampler& sampler, const Lookups<N>& lookups, Detail<N>& detail);

// A NaN gives the lower bound.
inline float clamped_lod(const Sampler& sampler, float lod) {
    return lod > sampler.min_lod ? std::min(lod, sampler.max_lod) : sampler.min_lod;
}

// The levels that are read, counted from the base. A fraction blends two.
template <size_t N>
FloatLanes<N> levels_read(const Texture& texture, const Sampler& sampler, const FloatLanes<N>& lod) {
    const float last = sampler.mip_filter == MipFilter::None ? 0 : float(texture.query_levels() - 1);
    FloatLanes<N> levels;
    for (unsigned lane = 0; lane < N; ++lane)
        levels[lane] = std::min(std::max(texture.min_lod, clamped_lod(sampler, lod[lane])), last);
    // A level half-way between two goes to the lower.
    for (unsigned lane = 0; sampler.mip_filter == MipFilter::Nearest && lane < N; ++lane) {
        const auto lower = float(int32_t(levels[lane]));
        levels[lane] = levels[lane] - lower > 0.5F ? lower + 1 : lower;
    }
    return levels;
}

} // namespace tepui::runtime

// The level of detail is the logarithm of the longer of a lookup's two gradients, measured in texels of the base level.
// An anisotropic lookup divides that length among its probes.
#include "runtime/level_of_detail.h"

#include <cmath>

#include "runtime/cube.h"
#include "runtime/texel_access.h"
#include "util/bits.h"

namespace tepui::runtime {

namespace {

// From lane 0 of each quad to its lane `neighbour`.
template <size_t N>
VectorLanes<N> quad_differences(const VectorLanes<N>& coord, unsigned neighbour) {
    VectorLanes<N> differences;
    for (unsigned axis = 0; axis < 3; ++axis)
        for (unsigned first = 0; first < N; first += 4)
            std::fill_n(&differences[axis][first], std::min<size_t>(N, 4),
                        coord[axis][(first + neighbour) % N] - coord[axis][first]);
    return differences;
}

template <size_t N>
FloatLanes<N> squared_lengths(const Texture& texture, const Sampler& sampler, const VectorLanes<N>& coord,
                              VectorLanes<N> gradient) {
    for (unsigned lane = 0; texture.dimension == Dimension::Cube && lane < N; ++lane) {
        const Vec3 on_face = face_gradient({coord[0][lane], coord[1][lane], coord[2][lane]},
                                           {gradient[0][lane], gradient[1][lane], gradient[2][lane]});
        gradient[0][lane] = on_face[0];
        gradient[1][lane] = on_face[1];
    }
    const std::array<uint32_t, 3> size = texture.level_size(texture.base_level);
    FloatLanes<N> sums{};
    for (unsigned axis = 0; axis < axis_count(texture.dimension); ++axis) {
        const float scale = sampler.unnormalized ? 1 : float(size[axis]);
        for (unsigned lane = 0; lane < N; ++lane)
            sums[lane] += (gradient[axis][lane] * scale) * (gradient[axis][lane] * scale);
    }
    return sums;
}

// A probe is never made for less than a texel.
int32_t count_probes(float squared_longer, float squared_shorter, int32_t most) {
    const float ratio = std::sqrt(squared_longer / std::max(squared_shorter, 1.0F));
    return ratio > 1 ? int32_t(std::ceil(std::min(ratio, float(most)))) : 1;
}

} // namespace

template <size_t N>
void find_detail(const Texture& texture, const Sampler& sampler, const Lookups<N>& lookups, Detail<N>& detail) {
    if (lookups.lod_source == LodSource::Explicit) {
        for (unsigned lane = 0; lane < N; ++lane)
            detail.lod[lane] = lookups.lod[lane] + sampler.lod_bias;
        return;
    }
    const bool by_quads = lookups.lod_source == LodSource::Quads;
    const VectorLanes<N> ddx = by_quads ? quad_differences<N>(lookups.coord, 1) : lookups.ddx;
    const VectorLanes<N> ddy = by_quads ? quad_differences<N>(lookups.coord, 2) : lookups.ddy;
    const FloatLanes<N> along_x = squared_lengths<N>(texture, sampler, lookups.coord, ddx);
    const FloatLanes<N> along_y = squared_lengths<N>(texture, sampler, lookups.coord, ddy);
    const bool is_anisotropic = sampler.max_anisotropy > 1 && !texture.format.is_integer();
    // The lanes of a quad mostly share their length, and the logarithm is the costliest step.
    float latest = 1, logarithm = 0;
    for (unsigned lane = 0; lane < N; ++lane) {
        float longer = std::max(along_x[lane], along_y[lane]);
        if (is_anisotropic) {
            const int32_t probes = count_probes(longer, std::min(along_x[lane], along_y[lane]), sampler.max_anisotropy);
            detail.probes[lane] = probes;
            detail.most_probes = std::max(detail.most_probes, probes);
            for (unsigned axis = 0; axis < 3; ++axis)
                detail.major_axis[axis][lane] = (along_x[lane] < along_y[lane] ? ddy : ddx)[axis][lane];
            longer /= float(probes * probes);
        }
        if (longer != latest)
            logarithm = 0.5F * std::log2(latest = longer);
        detail.lod[lane] = logarithm + lookups.lod[lane] + sampler.lod_bias;
    }
}

template <size_t N>
TexelLanes<N> query_lod(const Texture& texture, const Sampler& sampler, const Lookups<N>& lookups) {
    TexelLanes<N> result{};
    if (texture.query_levels() == 0)
        return result;
    Detail<N> detail;
    find_detail(texture, sampler, lookups, detail);
    result[0] = std::bit_cast<std::array<uint32_t, N>>(levels_read<N>(texture, sampler, detail.lod));
    result[1] = std::bit_cast<std::array<uint32_t, N>>(detail.lod);
    return result;
}

template void find_detail(const Texture&, const Sampler&, const Lookups<1>&, Detail<1>&);
template void find_detail(const Texture&, const Sampler&, const Lookups<batch_lanes>&, Detail<batch_lanes>&);
template TexelLanes<1> query_lod(const Texture&, const Sampler&, const Lookups<1>&);
template TexelLanes<batch_lanes> query_lod(const Texture&, const Sampler&, const Lookups<batch_lanes>&);

void set_quad_gradients(std::span<Lookup, 4> quad) {
    for (Lookup& lookup : quad)
        for (unsigned axis = 0; axis < 3; ++axis) {
            lookup.ddx[axis] = quad[1].coord[axis] - quad[0].coord[axis];
            lookup.ddy[axis] = quad[2].coord[axis] - quad[0].coord[axis];
        }
}

} // namespace tepui::runtime

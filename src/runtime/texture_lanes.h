// Texture lookups for N lanes at a time, with an array for each operand. State is read once for all of them, and the
// loops over lanes vectorise. The lookups of texture.h are these, with N = 1.
//
// `lanes` has a bit for each lane that takes part. The others never fault, and their results mean nothing.
#pragma once

#include "runtime/format_lanes.h"
#include "runtime/texture.h"

namespace tepui::runtime {

template <size_t N>
using FloatLanes = std::array<float, N>;
template <size_t N>
using IntLanes = std::array<int32_t, N>;
template <size_t N>
using VectorLanes = std::array<FloatLanes<N>, 3>;

enum class LodSource : uint8_t {
    Explicit,
    Gradients,
    Quads, // the gradients are the differences within each four lanes, as in set_quad_gradients()
};

// The members mean what Lookup's do. The arrays have no defaults, since clearing them would cost a tenth of a lookup.
template <size_t N>
struct Lookups {
    VectorLanes<N> coord;
    FloatLanes<N> layer;
    LodSource lod_source = LodSource::Explicit;
    FloatLanes<N> lod; // the explicit level, or else a bias
    VectorLanes<N> ddx, ddy; // only for LodSource::Gradients
    bool has_offsets = false;
    std::array<IntLanes<N>, 3> offset;
    bool compares = false;
    FloatLanes<N> reference;
    bool has_min_lod = false;
    FloatLanes<N> min_lod; // raises the sampler's
    // If not null, gains the lanes that read a page of a sparse texture with no memory behind it.
    uint32_t* absent = nullptr;
};

template <size_t N>
struct TexelIndices {
    std::array<IntLanes<N>, 3> coord{};
    IntLanes<N> layer{}, level{}, sample{};
    uint32_t* absent = nullptr; // as in Lookups
};

template <size_t N>
TexelLanes<N> sample(Memory& memory, const Texture& texture, const Sampler& sampler, const Lookups<N>& lookups,
                     uint32_t lanes);
template <size_t N>
TexelLanes<N> gather(Memory& memory, const Texture& texture, const Sampler& sampler, const Lookups<N>& lookups,
                     uint32_t lanes, unsigned component);
// The two floats are the first two words.
template <size_t N>
TexelLanes<N> query_lod(const Texture& texture, const Sampler& sampler, const Lookups<N>& lookups);
template <size_t N>
TexelLanes<N> fetch(Memory& memory, const Texture& texture, const TexelIndices<N>& indices, uint32_t lanes);
// The texels are in the format's own channels: no swizzle applies.
template <size_t N>
void image_store(Memory& memory, const Texture& texture, const TexelIndices<N>& indices, const TexelLanes<N>& texels,
                 uint32_t lanes);

} // namespace tepui::runtime

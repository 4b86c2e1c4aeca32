// What filtered and unfiltered texture access share: finding and reading the texels of one level.
#pragma once

#include "runtime/texture_lanes.h"

namespace tepui::runtime {

// The axes of one layer or face.
inline unsigned axis_count(Dimension dimension) {
    return dimension == Dimension::D3 ? 3 : dimension == Dimension::D2 || dimension == Dimension::Cube ? 2 : 1;
}

// A table vectorises on hosts that cannot shift each lane by its own amount.
inline constexpr uint32_t bit_of_lane[batch_lanes] = {0x1,   0x2,   0x4,   0x8,   0x10,   0x20,   0x40,   0x80,
                                                      0x100, 0x200, 0x400, 0x800, 0x1000, 0x2000, 0x4000, 0x8000};

inline bool has_lane(uint32_t lanes, unsigned lane) {
    return (lanes & bit_of_lane[lane]) != 0;
}

template <size_t N, typename Test>
uint32_t lanes_that(Test test) {
    uint32_t lanes = 0;
    for (unsigned lane = 0; lane < N; ++lane)
        lanes |= bit_of_lane[lane] & -uint32_t(test(lane));
    return lanes;
}

template <size_t N>
void copy_lanes(TexelLanes<N>& __restrict to, const TexelLanes<N>& __restrict from, uint32_t lanes) {
    for (unsigned i = 0; i < 4; ++i)
        for (unsigned lane = 0; lane < N; ++lane)
            to[i][lane] ^= (to[i][lane] ^ from[i][lane]) & -uint32_t(has_lane(lanes, lane));
}

template <size_t N>
TexelLanes<N> in_every_lane(const Texel& texel) {
    TexelLanes<N> result;
    for (unsigned i = 0; i < 4; ++i)
        result[i].fill(texel[i]);
    return result;
}

template <size_t N>
TexelLanes<N> apply_swizzle(const Texture& texture, const TexelLanes<N>& texels) {
    TexelLanes<N> result;
    for (unsigned i = 0; i < 4; ++i) {
        if (texture.swizzle[i] <= Swizzle::A)
            result[i] = texels[unsigned(texture.swizzle[i])];
        else
            result[i].fill(texture.swizzle[i] == Swizzle::One ? texture.format.one() : 0);
    }
    return result;
}

// Texels within a level. `slice` is the third coordinate of a 3D texture, and the layer or face of any other.
template <size_t N>
struct TexelPlaces {
    const IntLanes<N>& x;
    const IntLanes<N>& y;
    const IntLanes<N>& slice;
    const IntLanes<N>* sample = nullptr;
};

// From the texture's address to the blocks that hold the texels, modulo 2^32.
template <size_t N>
void find_offsets(const Texture& texture, unsigned level, const TexelPlaces<N>& at, uint32_t* __restrict offsets);

// Reads texels and decodes them, without the swizzle. `level` counts as stored.
template <size_t N>
void read_texels(Memory& memory, const Texture& texture, unsigned level, const TexelPlaces<N>& places, uint32_t lanes,
                 TexelLanes<N>& texels);

// Those of `lanes` whose texel lies in a page of a sparse region with no memory behind it.
template <size_t N>
uint32_t absent_lanes(Memory& memory, const Texture& texture, unsigned level, const TexelPlaces<N>& places,
                      uint32_t lanes);

// Reads the bits of texels that fit in a word, in every lane. Returns false, and faults on nothing, unless all lie in
// the region of the texture's address.
template <size_t N>
bool read_words(Memory& memory, const Texture& texture, unsigned level, const TexelPlaces<N>& places,
                std::array<uint32_t, N>& words);

} // namespace tepui::runtime

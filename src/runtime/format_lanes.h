// Converts N texels at a time, with an array for each channel. Every choice is made outside the loops over lanes, so
// that the host can vectorise them. A single texel is converted by the same code, with N = 1.
#pragma once

#include <cstring>
#include <type_traits>

#include "runtime/format.h"
#include "runtime/host_vectors.h"

namespace tepui::runtime {

// The lanes that the runtime converts and samples at once. Templates on a count of lanes exist for 1 and for this.
inline constexpr unsigned batch_lanes = 16;

// Four words of each of N texels, as words[i][lane]. They are channels, or the bytes of memory four at a time.
template <size_t N>
using TexelLanes = std::array<std::array<uint32_t, N>, 4>;

// Calls work(), with the host's wide vectors if there are lanes to fill them.
template <size_t N, typename Work>
decltype(auto) across_lanes(Work&& work) {
    if constexpr (N == 1)
        return work();
    else
        return vectorized(work);
}

// `stored` need hold only the words that the format fills, and must not be `channels`.
template <size_t N>
void decode_lanes(Format format, const TexelLanes<N>& stored, TexelLanes<N>& channels);
template <size_t N>
void encode_lanes(Format format, const TexelLanes<N>& channels, TexelLanes<N>& stored);

// Calls use(size) with the size of a texel as a constant, so that copying one is a move and not a call.
template <typename Use>
void with_texel_size(unsigned bytes, Use use) {
    switch (bytes) {
    case 1: return use(std::integral_constant<unsigned, 1>{});
    case 2: return use(std::integral_constant<unsigned, 2>{});
    case 3: return use(std::integral_constant<unsigned, 3>{});
    case 4: return use(std::integral_constant<unsigned, 4>{});
    case 6: return use(std::integral_constant<unsigned, 6>{});
    case 8: return use(std::integral_constant<unsigned, 8>{});
    case 12: return use(std::integral_constant<unsigned, 12>{});
    default: return use(std::integral_constant<unsigned, 16>{});
    }
}

template <unsigned Bytes, size_t N>
void load_lane(const uint8_t* from, TexelLanes<N>& stored, unsigned lane) {
    uint32_t words[(Bytes + 3) / 4] = {};
    std::memcpy(words, from, Bytes);
    for (unsigned i = 0; i < (Bytes + 3) / 4; ++i)
        stored[i][lane] = words[i];
}

template <size_t N>
Texel texel_of_lane(const TexelLanes<N>& words, unsigned lane) {
    return {words[0][lane], words[1][lane], words[2][lane], words[3][lane]};
}

template <size_t N>
void set_lane(TexelLanes<N>& words, unsigned lane, const Texel& texel) {
    for (unsigned i = 0; i < 4; ++i)
        words[i][lane] = texel[i];
}

} // namespace tepui::runtime

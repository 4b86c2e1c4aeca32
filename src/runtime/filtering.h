// The arithmetic of filtering, for N lanes: from coordinates to the indices of texels, and from texels to their blend.
#pragma once

#include <algorithm>

#include "runtime/texel_access.h"
#include "util/bits.h"

namespace tepui::runtime {

// Keeps a coordinate within what an integer holds. A NaN gives the lower bound.
inline float bounded(float x) {
    return std::min(std::max(-1e9F, x), 1e9F);
}

inline int32_t floor_to_int(float bounded_x) {
    const auto whole = int32_t(bounded_x);
    return whole - int32_t(float(whole) > bounded_x);
}

// Replaces each index by the texel that it stands for. Returns the lanes that read the border instead.
template <size_t N>
uint32_t wrap_texels(Wrap wrap, int32_t size, IntLanes<N>& indices) {
    const uint32_t outside = lanes_that<N>([&](unsigned lane) { return uint32_t(indices[lane]) >= uint32_t(size); });
    if (outside == 0)
        return 0;
    const auto each = [&](auto change) {
        for (int32_t& index : indices)
            index = change(index);
    };
    // Integer division is slow and does not vectorise. In doubles the quotient's floor is still exact.
    const auto repeat = [&](int32_t period) {
        if (std::has_single_bit(uint32_t(period)))
            return each([=](int32_t i) { return i & (period - 1); });
        each([=](int32_t i) {
            const int32_t rest = i - int32_t(double(i) / period) * period;
            return rest < 0 ? rest + period : rest;
        });
    };
    switch (wrap) {
    case Wrap::Repeat: repeat(size); break;
    case Wrap::MirroredRepeat:
        repeat(2 * size);
        each([=](int32_t i) { return std::min(i, 2 * size - 1 - i); });
        break;
    case Wrap::MirrorClampToEdge: each([=](int32_t i) { return std::min(i < 0 ? -1 - i : i, size - 1); }); break;
    case Wrap::ClampToEdge:
    case Wrap::ClampToBorder: each([=](int32_t i) { return std::min(std::max(i, 0), size - 1); }); break;
    }
    return wrap == Wrap::ClampToBorder ? outside : 0;
}

// Moves `a` towards `b`. A texel whose weight is zero does not affect the result, even if it is infinite.
template <size_t N>
void mix_texels(TexelLanes<N>& a, const TexelLanes<N>& b, const FloatLanes<N>& weights, unsigned channels) {
    for (unsigned i = 0; i < channels; ++i) {
        std::array<uint32_t, N> result;
        for (unsigned lane = 0; lane < N; ++lane) {
            const float weight = weights[lane];
            const uint32_t mixed = as_bits(as_float(a[i][lane]) * (1 - weight) + as_float(b[i][lane]) * weight);
            result[lane] =
                select_bits(weight != 0, select_bits(a[i][lane] != b[i][lane], mixed, a[i][lane]), a[i][lane]);
        }
        a[i] = result;
    }
}

// The same, for a filter that keeps the least or the greatest of the texels whose weights are not zero.
template <size_t N>
void combine_texels(Reduction reduction, TexelLanes<N>& a, const TexelLanes<N>& b, const FloatLanes<N>& weights,
                    unsigned channels) {
    if (reduction == Reduction::Average)
        return mix_texels<N>(a, b, weights, channels);
    for (unsigned i = 0; i < channels; ++i)
        for (unsigned lane = 0; lane < N; ++lane) {
            const bool wins = (as_float(b[i][lane]) < as_float(a[i][lane])) == (reduction == Reduction::Min);
            a[i][lane] = select_bits(weights[lane] >= 1 || (weights[lane] != 0 && wins), b[i][lane], a[i][lane]);
        }
}

// Most textures have such a format. Their channels can be blended as whole numbers, and scaled once.
inline bool is_unorm_word(Format format) {
    return format.numeric == Numeric::Unorm && format.bytes() <= 4 && !format.is_compressed() &&
           *std::ranges::max_element(format.info().bits) <= 16;
}

// The bilinear blend of a square of texels of such a format. `words` holds each corner's N lanes in turn, row by row.
template <size_t N>
TexelLanes<N> blend_unorm_words(Format format, const std::array<uint32_t, 4 * N>& words, const FloatLanes<N>& across,
                                const FloatLanes<N>& down) {
    TexelLanes<N> result;
    for (unsigned i = 0; i < 4; ++i) {
        const unsigned lowest = format.info().lowest[i];
        const auto most = uint32_t(low_mask(format.info().bits[i]));
        if (most == 0) {
            result[i].fill(i == 3 ? as_bits(1) : 0);
            continue;
        }
        std::array<uint32_t, N> channel;
        for (unsigned lane = 0; lane < N; ++lane) {
            const auto corner = [&](unsigned which) {
                return float(int32_t(words[which * N + lane] >> lowest & most));
            };
            const float upper = corner(0) + (corner(1) - corner(0)) * across[lane];
            const float lower = corner(2) + (corner(3) - corner(2)) * across[lane];
            channel[lane] = as_bits((upper + (lower - upper) * down[lane]) / float(most));
        }
        result[i] = channel;
    }
    return result;
}

} // namespace tepui::runtime

// The depth-bounds, stencil and depth tests, and the depth offset.
//
// The tests take one sample of a quad, which is one vector on the host. Quads are tested one by one as they are
// rasterised, so that those which fail take no room in a shader's thread. All is inline, for the caller's hot loop.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "runtime/texture.h"
#include "util/bits.h"

namespace tepui::runtime {

using QuadWords = std::array<uint32_t, 4>;

// Depths are kept as words that order like signed integers. The bits of a float that is not negative do.
enum class DepthFormat : uint8_t { Float32, Unorm24, Unorm16 };

constexpr double greatest_unorm_depth(DepthFormat format) {
    return format == DepthFormat::Unorm24 ? 0xffffff : 0xffff;
}

// What happens to a depth before it is tested. The offset is apart from the float, which has no room for one step of
// a 24-bit format.
struct DepthAdjustment {
    double offset = 0;
    double least = 0, most = 1; // within 0 to 1. A NaN becomes the least.
};

inline QuadWords encode_depths(DepthFormat format, const std::array<float, 4>& depths,
                               const DepthAdjustment& adjustment = {}) {
    QuadWords words;
    for (unsigned lane = 0; lane < 4; ++lane) {
        const double depth = std::min(std::max(adjustment.least, depths[lane] + adjustment.offset), adjustment.most);
        // NOLINTNEXTLINE(bugprone-incorrect-roundings): a fixed-point depth is not negative, and lround() is a call
        const auto fixed = int32_t(depth * greatest_unorm_depth(format) + 0.5);
        words[lane] = select_bits(format == DepthFormat::Float32, as_bits(float(depth)), fixed);
    }
    return words;
}

inline uint32_t encode_depth(DepthFormat format, float depth) {
    return encode_depths(format, {depth})[0];
}

struct DepthOffset {
    float slope_factor = 0;
    float units = 0;
    float limit = 0; // 0 for none
    DepthFormat format = DepthFormat::Float32;

    // `slope` is the steeper of the depth's slopes along x and y.
    double of_polygon(double slope, float greatest_depth) const {
        const float binade = as_float(as_bits(greatest_depth) & 0x7f800000);
        // A hair more than one step, so that even a depth that lies between two steps moves.
        const double unit = format == DepthFormat::Float32 ? binade * 0x1p-23 : 1 / (greatest_unorm_depth(format) - 1);
        const double offset = slope * slope_factor + unit * units;
        return limit > 0 ? std::min<double>(offset, limit) : limit < 0 ? std::max<double>(offset, limit) : offset;
    }
};

enum class StencilOp : uint8_t { Keep, Zero, Replace, Increment, Decrement, Invert, IncrementWrap, DecrementWrap };

struct StencilState {
    Compare compare = Compare::Always;
    StencilOp on_fail = StencilOp::Keep, on_depth_fail = StencilOp::Keep, on_pass = StencilOp::Keep;
    uint8_t reference = 0, compare_mask = 0xff, write_mask = 0xff;
};

struct DepthStencilState {
    Compare depth_compare = Compare::Always;
    bool writes_depth = false;
    // A sample fails, with no effect on its stencil, if the stored depth lies outside these.
    bool tests_bounds = false;
    uint32_t least_depth = 0, most_depth = 0;
    bool tests_stencil = false;
    StencilState front, back;

    bool uses_depth() const { return depth_compare != Compare::Always || writes_depth || tests_bounds; }
};

// The lanes in which `a` compares so with `b`. A Compare has a bit for each of less, equal and greater.
inline unsigned compare_quad(Compare compare, const QuadWords& a, const QuadWords& b) {
    const auto passes_if = [compare](Compare relation) {
        return -uint32_t((unsigned(compare) & unsigned(relation)) != 0);
    };
    const uint32_t less = passes_if(Compare::Less), equal = passes_if(Compare::Equal);
    const uint32_t greater = passes_if(Compare::Greater);
    constexpr QuadWords bits{1, 2, 4, 8};
    unsigned lanes = 0;
    for (unsigned lane = 0; lane < 4; ++lane)
        lanes |= bits[lane] & select_bits(int32_t(a[lane]) < int32_t(b[lane]), less,
                                          select_bits(a[lane] == b[lane], equal, greater));
    return lanes;
}

// Takes the `bits` of `from` in the given lanes.
inline void merge_quad(QuadWords& into, const QuadWords& from, unsigned lanes, uint32_t bits = ~0U) {
    constexpr QuadWords lane_bits{1, 2, 4, 8};
    for (unsigned lane = 0; lane < 4; ++lane)
        into[lane] ^= (into[lane] ^ from[lane]) & bits & -uint32_t((lanes & lane_bits[lane]) != 0);
}

inline void update_stencil(const StencilState& state, StencilOp op, unsigned lanes, QuadWords& stencil) {
    const auto update = [&](auto function) {
        QuadWords updated;
        std::transform(stencil.begin(), stencil.end(), updated.begin(), function);
        merge_quad(stencil, updated, lanes, state.write_mask);
    };
    switch (op) {
    case StencilOp::Keep: return;
    case StencilOp::Zero: return update([](uint32_t) { return 0U; });
    case StencilOp::Replace: return update([&](uint32_t) { return state.reference; });
    case StencilOp::Increment: return update([](uint32_t old) { return std::min(old + 1, 0xffU); });
    case StencilOp::Decrement: return update([](uint32_t old) { return std::max(old, 1U) - 1; });
    case StencilOp::Invert: return update([](uint32_t old) { return ~old; });
    case StencilOp::IncrementWrap: return update([](uint32_t old) { return old + 1; });
    case StencilOp::DecrementWrap: return update([](uint32_t old) { return old - 1; });
    }
}

// Tests and updates the given lanes of `depth` and `stencil`, and returns those that pass.
inline unsigned test_depth_stencil(const DepthStencilState& state, bool front_facing, unsigned lanes,
                                   const QuadWords& fragment_depth, QuadWords& depth, QuadWords& stencil) {
    const auto four = [](uint32_t word) { return QuadWords{word, word, word, word}; };
    if (state.tests_bounds)
        lanes &= compare_quad(Compare::GreaterEqual, depth, four(state.least_depth)) &
                 compare_quad(Compare::LessEqual, depth, four(state.most_depth));
    unsigned passed = lanes & compare_quad(state.depth_compare, fragment_depth, depth);
    if (state.tests_stencil) {
        const StencilState& face = front_facing ? state.front : state.back;
        QuadWords masked{};
        merge_quad(masked, stencil, lanes, face.compare_mask);
        const unsigned admitted = lanes & compare_quad(face.compare, four(face.reference & face.compare_mask), masked);
        passed &= admitted;
        update_stencil(face, face.on_fail, lanes & ~admitted, stencil);
        update_stencil(face, face.on_depth_fail, admitted & ~passed, stencil);
        update_stencil(face, face.on_pass, passed, stencil);
    }
    if (state.writes_depth)
        merge_quad(depth, fragment_depth, passed);
    return passed;
}

} // namespace tepui::runtime

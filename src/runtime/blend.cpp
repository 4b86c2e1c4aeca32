// Blending is done in floats, whatever the target's format, and rounded once at the end. No array of lanes is copied
// here: compilers copy in narrower moves than they compute in, and the host stalls when it reads one as the other.
#include "runtime/blend.h"

#include <algorithm>

#include "runtime/host_vectors.h"
#include "util/bits.h"

namespace tepui::runtime {

namespace {

// The bits of floats.
using ChannelLanes = ColorLanes::value_type;

template <typename Function>
void set_channel(uint32_t* __restrict lanes, Function function) {
    for (unsigned lane = 0; lane < batch_lanes; ++lane)
        lanes[lane] = as_bits(function(lane));
}

// A NaN becomes the least.
float clamp_color(float value, FloatRange range) {
    return std::min(std::max(range.least, value), range.most);
}

void clamp_colors(const ColorLanes& colors, FloatRange range, ColorLanes& clamped) {
    for (unsigned channel = 0; channel < 4; ++channel)
        set_channel(clamped[channel].data(),
                    [&](unsigned lane) { return clamp_color(as_float(colors[channel][lane]), range); });
}

struct BlendInputs {
    const ColorLanes& source;
    const ColorLanes& second_source;
    const ColorLanes& target;
    std::array<float, 4> constant;

    // A factor of zero drops its term, even one that is infinite.
    void weigh(const ChannelLanes& term, BlendFactor factor, unsigned channel, ChannelLanes& result) const {
        const float base = factor.one_minus ? 1 : 0, sign = factor.one_minus ? -1 : 1;
        const auto by = [&](auto weight) {
            set_channel(result.data(),
                        [&](unsigned lane) { return as_float(term[lane]) * (base + sign * weight(lane)); });
        };
        const auto by_lanes = [&](const ChannelLanes& weights) {
            by([&](unsigned lane) { return as_float(weights[lane]); });
        };
        const auto by_constant = [&](float weight) { by([weight](unsigned) { return weight; }); };
        switch (factor.source) {
        case BlendSource::Zero:
            return factor.one_minus ? by_constant(0) : set_channel(result.data(), [](unsigned) { return 0.0F; });
        case BlendSource::SourceColor: return by_lanes(source[channel]);
        case BlendSource::SourceAlpha: return by_lanes(source[3]);
        case BlendSource::SecondColor: return by_lanes(second_source[channel]);
        case BlendSource::SecondAlpha: return by_lanes(second_source[3]);
        case BlendSource::TargetColor: return by_lanes(target[channel]);
        case BlendSource::TargetAlpha: return by_lanes(target[3]);
        case BlendSource::ConstantColor: return by_constant(constant[channel]);
        case BlendSource::ConstantAlpha: return by_constant(constant[3]);
        case BlendSource::SourceAlphaSaturate:
            if (channel == 3)
                return by_constant(1);
            return by(
                [&](unsigned lane) { return std::min(as_float(source[3][lane]), 1 - as_float(target[3][lane])); });
        }
    }

    void blend(const BlendEquation& equation, unsigned channel, ChannelLanes& result) const {
        const auto combine = [&](const ChannelLanes& a, const ChannelLanes& b, auto function) {
            set_channel(result.data(), [&](unsigned lane) { return function(as_float(a[lane]), as_float(b[lane])); });
        };
        if (equation.op == BlendOp::Min)
            return combine(source[channel], target[channel], [](float a, float b) { return std::min(a, b); });
        if (equation.op == BlendOp::Max)
            return combine(source[channel], target[channel], [](float a, float b) { return std::max(a, b); });
        ChannelLanes first, second;
        weigh(source[channel], equation.source, channel, first);
        weigh(target[channel], equation.target, channel, second);
        const float first_sign = equation.op == BlendOp::ReverseSubtract ? -1 : 1;
        const float second_sign = equation.op == BlendOp::Subtract ? -1 : 1;
        combine(first, second, [=](float a, float b) { return first_sign * a + second_sign * b; });
    }
};

} // namespace

bool Blend::has_second_source() const {
    return std::max({color.source.source, color.target.source, alpha.source.source, alpha.target.source}) >=
           BlendSource::SecondColor;
}

void blend_lanes(const Blend& blend, std::optional<FloatRange> range, const ColorLanes& source,
                 const ColorLanes& second_source, const ColorLanes& target, ColorLanes& result) {
    vectorized([&] {
        ColorLanes clamped, second_clamped;
        BlendInputs inputs{range ? clamped : source, range ? second_clamped : second_source, target, blend.constant};
        if (range) {
            clamp_colors(source, *range, clamped);
            if (blend.has_second_source())
                clamp_colors(second_source, *range, second_clamped);
            for (float& channel : inputs.constant)
                channel = clamp_color(channel, *range);
        }
        for (unsigned channel = 0; channel < 4; ++channel)
            inputs.blend(channel == 3 ? blend.alpha : blend.color, channel, result[channel]);
    });
}

void ColorWrite::set_write_mask(unsigned channels) {
    const LayoutInfo& layout = format.info();
    written_bits = {};
    for_each_bit(channels & 15, [&](unsigned i) {
        written_bits[layout.lowest[i] / 32] |= uint32_t(low_mask(layout.bits[i]) << layout.lowest[i] % 32);
    });
}

void ColorWrite::apply(const ColorLanes& source, const ColorLanes& old, ColorLanes& result) const {
    if (format.is_integer() && wraps) {
        ColorLanes low_bits = source;
        for (unsigned channel = 0; channel < 4; ++channel)
            for (uint32_t& value : low_bits[channel])
                value &= uint32_t(low_mask(format.info().bits[channel]));
        return encode_lanes<batch_lanes>({format.layout, Numeric::Uint}, low_bits, result);
    }
    ColorLanes blended, clamped;
    const ColorLanes* colors = &source;
    if (blend && !format.is_integer()) {
        ColorLanes target;
        decode_lanes<batch_lanes>(format, old, target);
        blend_lanes(*blend, range, source, source, target, blended);
        colors = &blended;
    }
    // Encoding clamps a normalised channel by itself.
    if (range && format.numeric == Numeric::Float) {
        vectorized([&] { clamp_colors(*colors, *range, clamped); });
        colors = &clamped;
    }
    encode_lanes<batch_lanes>(format, *colors, result);
}

void resolve_samples(Format format, std::span<const ColorLanes> samples, ColorLanes& mean) {
    mean = {};
    for (const ColorLanes& sample : samples) {
        ColorLanes decoded;
        decode_lanes<batch_lanes>(format, sample, decoded);
        for (unsigned channel = 0; channel < 4; ++channel)
            for (unsigned lane = 0; lane < batch_lanes; ++lane)
                mean[channel][lane] =
                    as_bits(as_float(mean[channel][lane]) + as_float(decoded[channel][lane]) / float(samples.size()));
    }
}

} // namespace tepui::runtime

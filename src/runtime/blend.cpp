// Blending is done in floats, whatever the target's format, and rounded once at the end.
#include "runtime/blend.h"

#include <algorithm>

#include "runtime/host_vectors.h"
#include "util/bits.h"

namespace tepui::runtime {

namespace {

using ChannelLanes = std::array<float, batch_lanes>;
using FloatColors = std::array<ChannelLanes, 4>;

template <typename Function>
ChannelLanes blend_lanes(Function function) {
    ChannelLanes lanes;
    for (unsigned lane = 0; lane < batch_lanes; ++lane)
        lanes[lane] = function(lane);
    return lanes;
}

// A NaN becomes the least.
float clamp_color(float value, FloatRange range) {
    return std::min(std::max(range.least, value), range.most);
}

void clamp_colors(FloatColors& colors, const std::optional<FloatRange>& range) {
    if (range)
        for (ChannelLanes& channel : colors)
            channel = blend_lanes([&, bounds = *range](unsigned lane) { return clamp_color(channel[lane], bounds); });
}

struct BlendInputs {
    const FloatColors& source;
    const FloatColors& target;
    std::array<float, 4> constant;

    ChannelLanes value_of(BlendSource which, unsigned channel) const {
        const auto everywhere = [](float value) { return blend_lanes([value](unsigned) { return value; }); };
        switch (which) {
        case BlendSource::Zero: break;
        case BlendSource::SourceColor: return source[channel];
        case BlendSource::SourceAlpha: return source[3];
        case BlendSource::TargetColor: return target[channel];
        case BlendSource::TargetAlpha: return target[3];
        case BlendSource::ConstantColor: return everywhere(constant[channel]);
        case BlendSource::ConstantAlpha: return everywhere(constant[3]);
        case BlendSource::SourceAlphaSaturate:
            if (channel == 3)
                return everywhere(1);
            return blend_lanes([&](unsigned lane) { return std::min(source[3][lane], 1 - target[3][lane]); });
        }
        return {};
    }

    // A factor of zero drops its term, even one that is infinite.
    ChannelLanes weighted(const ChannelLanes& term, BlendFactor factor, unsigned channel) const {
        if (factor.source == BlendSource::Zero)
            return factor.one_minus ? term : ChannelLanes{};
        const ChannelLanes weight = value_of(factor.source, channel);
        if (factor.one_minus)
            return blend_lanes([&](unsigned lane) { return term[lane] * (1 - weight[lane]); });
        return blend_lanes([&](unsigned lane) { return term[lane] * weight[lane]; });
    }

    ChannelLanes blended(const BlendEquation& equation, unsigned channel) const {
        const ChannelLanes &a = source[channel], &b = target[channel];
        if (equation.op == BlendOp::Min)
            return blend_lanes([&](unsigned lane) { return std::min(a[lane], b[lane]); });
        if (equation.op == BlendOp::Max)
            return blend_lanes([&](unsigned lane) { return std::max(a[lane], b[lane]); });
        const ChannelLanes first = weighted(a, equation.source, channel),
                           second = weighted(b, equation.target, channel);
        const float first_sign = equation.op == BlendOp::ReverseSubtract ? -1 : 1;
        const float second_sign = equation.op == BlendOp::Subtract ? -1 : 1;
        return blend_lanes([&](unsigned lane) { return first_sign * first[lane] + second_sign * second[lane]; });
    }
};

ColorLanes clamped_and_blended(const ColorWrite& write, const ColorLanes& source, const ColorLanes& old) {
    auto colors = std::bit_cast<FloatColors>(source);
    clamp_colors(colors, write.range);
    if (!write.blend)
        return std::bit_cast<ColorLanes>(colors);
    ColorLanes decoded;
    decode_lanes<batch_lanes>(write.format, old, decoded);
    const auto target = std::bit_cast<FloatColors>(decoded);
    BlendInputs inputs{colors, target, write.blend->constant};
    for (float& channel : inputs.constant)
        channel = write.range ? clamp_color(channel, *write.range) : channel;
    FloatColors result;
    for (unsigned channel = 0; channel < 4; ++channel)
        result[channel] = inputs.blended(channel == 3 ? write.blend->alpha : write.blend->color, channel);
    clamp_colors(result, write.range);
    return std::bit_cast<ColorLanes>(result);
}

} // namespace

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
    // Encoding clamps a normalised channel by itself.
    if (format.is_integer() || (!blend && (!range || format.numeric != Numeric::Float)))
        return encode_lanes<batch_lanes>(format, source, result);
    encode_lanes<batch_lanes>(format, vectorized([&] { return clamped_and_blended(*this, source, old); }), result);
}

void resolve_samples(Format format, std::span<const ColorLanes> samples, ColorLanes& mean) {
    FloatColors sum{};
    for (const ColorLanes& sample : samples) {
        ColorLanes decoded;
        decode_lanes<batch_lanes>(format, sample, decoded);
        for (unsigned channel = 0; channel < 4; ++channel)
            for (unsigned lane = 0; lane < batch_lanes; ++lane)
                sum[channel][lane] += as_float(decoded[channel][lane]) / float(samples.size());
    }
    mean = std::bit_cast<ColorLanes>(sum);
}

} // namespace tepui::runtime

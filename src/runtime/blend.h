// From a shader's colours to the words of a colour target: clamping, blending and the write mask. Also the resolve of
// a multisampled target. All work on 16 pixels at a time, with every choice made outside the loops over lanes.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "runtime/format_lanes.h"

namespace tepui::runtime {

using ColorLanes = TexelLanes<batch_lanes>;

// A factor is one of these, or one minus it.
enum class BlendSource : uint8_t {
    Zero,
    SourceColor,
    SourceAlpha,
    TargetColor,
    TargetAlpha,
    ConstantColor,
    ConstantAlpha,
    SourceAlphaSaturate,
    SecondColor, // of dual-source blending
    SecondAlpha,
};

struct BlendFactor {
    BlendSource source = BlendSource::Zero;
    bool one_minus = false;
};

// Min and Max take no factors.
enum class BlendOp : uint8_t { Add, Subtract, ReverseSubtract, Min, Max };

struct BlendEquation {
    BlendOp op = BlendOp::Add;
    BlendFactor source{BlendSource::Zero, true}, target;
};

struct Blend {
    BlendEquation color, alpha;
    std::array<float, 4> constant{};

    bool has_second_source() const;
};

struct FloatRange {
    float least = 0;
    float most = std::numeric_limits<float>::infinity();
};

// All are floats. If there is a `range`, the sources and the constant are first clamped to it.
void blend_lanes(const Blend& blend, std::optional<FloatRange> range, const ColorLanes& source,
                 const ColorLanes& second_source, const ColorLanes& target, ColorLanes& result);

struct ColorWrite {
    Format format;
    // For floats: what the shader's colour, the blend constant and the blended colour are each clamped to.
    std::optional<FloatRange> range;
    // For integers: whether one that is too large for its channel keeps its low bits, instead of being clamped.
    bool wraps = false;
    std::optional<Blend> blend;
    // Of each word of a texel, the bits that the write mask lets through.
    Texel written_bits{~0U, ~0U, ~0U, ~0U};

    // `channels` has a bit for each of red, green, blue and alpha that is written.
    void set_write_mask(unsigned channels);
    // Gives the texels that the target is to hold, before the write mask. `old` is read only when blending.
    void apply(const ColorLanes& source, const ColorLanes& old, ColorLanes& result) const;
};

// The mean of the samples, which are texels as they are stored, as floats.
void resolve_samples(Format format, std::span<const ColorLanes> samples, ColorLanes& mean);

} // namespace tepui::runtime

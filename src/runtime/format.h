// Formats of texels and vertex attributes: a layout of channels in memory, and how their bits are read as numbers.
#pragma once

#include <array>
#include <cstdint>

namespace tepui::runtime {

// Channels are named from the lowest bit up.
enum class Layout : uint8_t {
    R8,
    RG8,
    RGB8,
    RGBA8,
    BGRA8,
    R16,
    RG16,
    RGB16,
    RGBA16,
    R32,
    RG32,
    RGB32,
    RGBA32,
    RGB10A2,
    RG11B10,
    R24X8,
};

enum class Numeric : uint8_t { Unorm, Snorm, Uint, Sint, Float, Srgb };

// Four 32-bit words as a shader sees them: floats, unless the format is an integer one.
using Texel = std::array<uint32_t, 4>;

struct Format {
    Layout layout = Layout::RGBA8;
    Numeric numeric = Numeric::Unorm;

    bool is_integer() const { return numeric == Numeric::Uint || numeric == Numeric::Sint; }
    unsigned bytes() const;
    unsigned channels() const;
    // The value 1 as a shader sees it.
    uint32_t one() const { return is_integer() ? 1 : 0x3f800000; }

    // Missing channels read as 0, 0, 0, 1.
    Texel decode(const uint8_t* from) const;
    // Rounds to nearest, and clamps to what a channel holds.
    void encode(const Texel& texel, uint8_t* to) const;

    bool operator==(const Format&) const = default;
};

} // namespace tepui::runtime

// Formats of texels and vertex attributes: a layout of channels in memory, and how their bits are read as numbers.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace tepui::runtime {

// Channels are named from the lowest bit up. Depth and stencil are read as red.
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
    X8R24,
    B5G6R5,
    A1BGR5,
    RGB5A1,
    BGR5A1,
    ABGR4,
    ARGB4,
    R5G6B5,
    R1GBA5,
    RGBA4,
    RG4,
    R2GBA10,
    R24G8,
    R8G24,
    ABGR8,
    ARGB8,
    BGR10A2,
    BGRA4,
    A8,
    A1RGB5,
    RGB9E5, // floats that share an exponent

    // Compressed in blocks. These are only read, and only through a texture.
    Etc2Rgb8,
    Etc2Rgb8A1,
    Etc2Rgba8,
    EacR11,
    EacRg11,
    GBGR8, // two texels that share red and blue
    BGRG8,
    Bc1,
    Bc2,
    Bc3,
    Bc4,
    Bc5,
    Bc6,
    Bc6Signed,
    Bc7,
    Astc4x4,
    Astc5x4,
    Astc5x5,
    Astc6x5,
    Astc6x6,
    Astc8x5,
    Astc8x6,
    Astc8x8,
    Astc10x5,
    Astc10x6,
    Astc10x8,
    Astc10x10,
    Astc12x10,
    Astc12x12,
};

// A scaled channel holds an integer, which shaders see as a float.
enum class Numeric : uint8_t { Unorm, Snorm, Uint, Sint, Float, Srgb, Uscaled, Sscaled };

// Four 32-bit words as a shader sees them: floats, unless the format is an integer one.
using Texel = std::array<uint32_t, 4>;

struct LayoutInfo {
    uint8_t bytes; // of a block, which is one texel unless the layout is compressed
    // For red, green, blue and alpha: the width, or 0 if it is missing, and the lowest bit.
    std::array<uint8_t, 4> bits;
    std::array<uint8_t, 4> lowest{};
    uint8_t block_width = 1;
    uint8_t block_height = 1;
};

extern const LayoutInfo layout_infos[];

struct Format {
    Layout layout = Layout::RGBA8;
    Numeric numeric = Numeric::Unorm;

    const LayoutInfo& info() const { return layout_infos[unsigned(layout)]; }
    bool is_integer() const { return numeric == Numeric::Uint || numeric == Numeric::Sint; }
    bool is_compressed() const { return info().block_width > 1; }
    unsigned bytes() const { return info().bytes; }
    unsigned channels() const;
    // The value 1 as a shader sees it.
    uint32_t one() const { return is_integer() ? 1 : 0x3f800000; }

    // Missing channels read as 0, 0, 0, 1.
    Texel decode(const uint8_t* from) const;
    // Rounds to nearest, and clamps to what a channel holds. Bits that belong to no channel become 0.
    void encode(const Texel& texel, uint8_t* to) const;
    // The same for texels that lie side by side, at a fraction of the cost for each.
    void decode(const uint8_t* from, std::span<Texel> texels) const;
    void encode(std::span<const Texel> texels, uint8_t* to) const;

    bool operator==(const Format&) const = default;
};

} // namespace tepui::runtime

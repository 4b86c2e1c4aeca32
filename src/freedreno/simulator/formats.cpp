// The numbers are those of `a6xx_format` in Mesa's register descriptions. They are written out because the simulator
// builds without Mesa; a test of the msm shim compares the two.
#include "freedreno/simulator/formats.h"

#include <algorithm>

#include "util/error.h"

namespace tepui::adreno {
namespace {

using runtime::Layout;
using runtime::Numeric;

constexpr uint8_t no_format = 0;

struct FormatRow {
    Layout layout;
    std::array<uint8_t, 5> numbers; // in the order of Numeric: unorm, snorm, uint, sint, float
};

constexpr FormatRow format_rows[] = {
    {Layout::A8, {0x02}},
    {Layout::R8, {0x03, 0x04, 0x05, 0x06}},
    {Layout::RGBA4, {0x08}},
    {Layout::RGB5A1, {0x0a}},
    {Layout::A1RGB5, {0x0c}},
    {Layout::R5G6B5, {0x0e}},
    {Layout::RG8, {0x0f, 0x10, 0x11, 0x12}},
    {Layout::R16, {0x15, 0x16, 0x18, 0x19, 0x17}},
    {Layout::RGB8, {0x21, 0x22, 0x23, 0x24}},
    {Layout::RGBA8, {0x30, 0x32, 0x33, 0x34}},
    {Layout::RGB9E5, {no_format, no_format, no_format, no_format, 0x35}},
    {Layout::RGB10A2, {0x36, 0x39, 0x3a, 0x3b}},
    {Layout::RG11B10, {no_format, no_format, no_format, no_format, 0x42}},
    {Layout::RG16, {0x43, 0x44, 0x46, 0x47, 0x45}},
    {Layout::R32, {0x48, 0x49, 0x4b, 0x4c, 0x4a}},
    {Layout::RGB16, {0x58, 0x59, 0x5b, 0x5c, 0x5a}},
    {Layout::RGBA16, {0x60, 0x61, 0x63, 0x64, 0x62}},
    {Layout::RG32, {0x65, 0x66, 0x68, 0x69, 0x67}},
    {Layout::RGB32, {0x70, 0x71, 0x72, 0x73, 0x74}},
    {Layout::RGBA32, {0x80, 0x81, 0x83, 0x84, 0x82}},
    {Layout::BGRG8, {0x8c}},
    {Layout::GBGR8, {0x8d}},
    {Layout::R24X8, {0xa0}},
    {Layout::EacRg11, {0xab, 0xac}},
    {Layout::EacR11, {0xad, 0xae}},
    {Layout::Etc2Rgb8, {0xb0}},
    {Layout::Etc2Rgba8, {0xb1}},
    {Layout::Etc2Rgb8A1, {0xb2}},
    {Layout::Bc1, {0xb3}},
    {Layout::Bc2, {0xb4}},
    {Layout::Bc3, {0xb5}},
    {Layout::Bc4, {0xb7, 0xb8}},
    {Layout::Bc5, {0xbb, 0xbc}},
    {Layout::Bc6, {no_format, no_format, no_format, no_format, 0xbe}},
    {Layout::Bc6Signed, {no_format, no_format, no_format, no_format, 0xbf}},
    {Layout::Bc7, {0xc0}},
    {Layout::Astc4x4, {0xc1}},
    {Layout::Astc5x4, {0xc2}},
    {Layout::Astc5x5, {0xc3}},
    {Layout::Astc6x5, {0xc4}},
    {Layout::Astc6x6, {0xc5}},
    {Layout::Astc8x5, {0xc6}},
    {Layout::Astc8x6, {0xc7}},
    {Layout::Astc8x8, {0xc8}},
    {Layout::Astc10x5, {0xc9}},
    {Layout::Astc10x6, {0xca}},
    {Layout::Astc10x8, {0xcb}},
    {Layout::Astc10x10, {0xcc}},
    {Layout::Astc12x10, {0xcd}},
    {Layout::Astc12x12, {0xce}},
    // Second names for the same bits, which differ in precision or under compression.
    {Layout::RGB10A2, {0x37}}, // as a render target
    {Layout::RGBA8, {0x91}}, // depth and stencil as a colour
    {Layout::RGBA8, {no_format, no_format, 0xea}}, // and as integers
    {Layout::R8, {0x94}}, // the luma plane of NV12
    {Layout::Etc2Rgb8, {0xaf}}, // ETC1
};

// For each swap: none, red with blue, alpha first, and all reversed.
constexpr std::array<Layout, 4> swapped_layouts[] = {
    {Layout::RGBA8, Layout::BGRA8, Layout::ARGB8, Layout::ABGR8},
    {Layout::RGBA4, Layout::BGRA4, Layout::ARGB4, Layout::ABGR4},
    {Layout::RGB5A1, Layout::BGR5A1, Layout::A1RGB5, Layout::A1BGR5},
};
// These have only the first two.
constexpr std::array<Layout, 2> exchanged_layouts[] = {
    {Layout::R5G6B5, Layout::B5G6R5},
    {Layout::A1RGB5, Layout::A1BGR5},
    {Layout::RGB10A2, Layout::BGR10A2},
};

std::optional<Layout> swapped(Layout layout, uint32_t swap) {
    for (const auto& layouts : exchanged_layouts)
        if (layouts[0] == layout && swap < layouts.size())
            return layouts[swap];
    for (const auto& layouts : swapped_layouts)
        if (layouts[0] == layout && swap < layouts.size())
            return layouts[swap];
    return swap == 0 ? std::optional(layout) : std::nullopt;
}

} // namespace

runtime::Format format_of(uint32_t number, uint32_t swap, bool is_srgb) {
    for (const FormatRow& row : format_rows) {
        const auto* found = std::find(row.numbers.begin(), row.numbers.end(), number);
        if (found == row.numbers.end() || number == no_format)
            continue;
        const std::optional<Layout> layout = swapped(row.layout, swap);
        if (!layout)
            fail(ErrorKind::Fault, "format {:#x} is not simulated with swap {}", number, swap);
        const runtime::Format format{*layout, Numeric(found - row.numbers.begin())};
        if (is_srgb && (format.numeric != Numeric::Unorm || format.info().bits[0] != 8))
            fail(ErrorKind::Fault, "format {:#x} cannot be sRGB", number);
        return is_srgb ? runtime::Format{*layout, Numeric::Srgb} : format;
    }
    fail(ErrorKind::Fault, "format {:#x} is unknown, or cannot be used here", number);
}

std::optional<FormatFields> fields_of(runtime::Format format) {
    const bool is_srgb = format.numeric == Numeric::Srgb;
    const auto column = unsigned(is_srgb ? Numeric::Unorm : format.numeric);
    for (uint32_t swap = 0; swap < 4; ++swap)
        for (const FormatRow& row : format_rows)
            if (column < row.numbers.size() && row.numbers[column] != no_format &&
                swapped(row.layout, swap) == format.layout)
                return FormatFields{row.numbers[column], swap, is_srgb};
    return std::nullopt;
}

} // namespace tepui::adreno

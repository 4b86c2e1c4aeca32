// The images that a draw writes. Row 0 is the bottom one.
#pragma once

#include <span>
#include <vector>

#include "runtime/format.h"

namespace tepui::runtime {

// A tightly packed 2D image, whose bytes someone else owns.
struct Surface {
    Format format;
    uint32_t width = 0;
    uint32_t height = 0;
    uint8_t* bytes = nullptr;

    uint8_t* texel(uint32_t x, uint32_t y) const { return bytes + (size_t{y} * width + x) * format.bytes(); }
    // Repeats one encoded texel `count` times, from (x, y) on and into later rows.
    void fill(uint32_t x, uint32_t y, size_t count, const uint8_t* encoded) const;
    void clear(const Texel& color) const;
};

struct Framebuffer {
    uint32_t width = 0; // no surface is smaller
    uint32_t height = 0;
    std::vector<Surface> colors;
    std::span<float> depth; // width by height, or empty
};

} // namespace tepui::runtime

// The commands that check pixels and buffers. Each check returns what was wrong, or nothing.
#pragma once

#include <span>
#include <string>

#include "driver/framebuffer.h"
#include "tools/shader_test/commands.h"

namespace tepui::shader_test {

struct PixelRect {
    uint32_t x = 0, y = 0, width = 0, height = 0;
};

bool probes_pixels(const Command& command);
// The pixels that such a probe reads. Throws an Error unless they all lie in the framebuffer.
PixelRect probed_pixels(const Command& command, uint32_t width, uint32_t height);

// `surface` has the colours, or the depths if that is what the command probes.
std::string probe_pixels(const Command& command, const driver::Surface& surface, const std::array<float, 4>& tolerance);
// Compares each of `expected` with its word of `observed`, by an operator such as "==".
std::string probe_words(ValueType type, std::span<const uint8_t> observed, std::string_view comparison,
                        std::span<const uint32_t> expected, const std::array<float, 4>& tolerance);

} // namespace tepui::shader_test

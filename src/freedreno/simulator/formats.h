// The hardware's format numbers, which textures, images, render targets, blits and vertex attributes share.
#pragma once

#include <cstdint>

#include "runtime/format.h"

namespace tepui::adreno {

// `swap` is the field that orders the channels, and goes beside the format everywhere. Z24_UNORM_S8_UINT gives its
// depth. Throws a fault for a number that is unknown, or whose texels are no plain ones: 16.16 fixed point and YUV.
runtime::Format format_of(uint32_t number, uint32_t swap = 0, bool is_srgb = false);

// For what the render back end writes, as a colour target or a blit's destination. It ignores the swap in a tiled
// image.
inline runtime::Format written_format_of(uint32_t number, uint32_t swap, bool is_srgb, bool is_tiled) {
    return format_of(number, is_tiled ? 0 : swap, is_srgb);
}

} // namespace tepui::adreno

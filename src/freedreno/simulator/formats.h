// The hardware's format numbers, which textures, images, render targets, blits and vertex attributes share.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/format.h"

namespace tepui::adreno {

// `swap` is the field that orders the channels, and goes beside the format everywhere. Z24_UNORM_S8_UINT gives its
// depth. Throws a fault for a number that is unknown, or that has no format in the runtime: 16.16 fixed point, and YUV
// in several planes.
runtime::Format format_of(uint32_t number, uint32_t swap = 0, bool is_srgb = false);

// For what the render back end writes, as a colour target or a blit's destination. It ignores the swap in a tiled
// image, unless that is marked as mutable.
inline runtime::Format written_format_of(uint32_t number, uint32_t swap, bool is_srgb, bool is_tiled, bool is_mutable) {
    return format_of(number, is_tiled && !is_mutable ? 0 : swap, is_srgb);
}

struct FormatFields {
    uint32_t number;
    uint32_t swap;
    bool is_srgb;
};

// The reverse, for a texture. Nothing, if the hardware lacks the format.
std::optional<FormatFields> fields_of(runtime::Format format);

} // namespace tepui::adreno

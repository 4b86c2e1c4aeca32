// The image formats that the driver offers.
#pragma once

#include <optional>

#include <vulkan/vulkan_core.h>

#include "runtime/format.h"

namespace tepui::vk {

struct ImageFormat {
    runtime::Format stored;
    // What the simulators are given. Not every chip's descriptors can name the packed and compressed formats, so a
    // dispatch samples a decoded copy of such an image, with the same shader code. The copy holds every value exactly.
    runtime::Format texels = stored;

    bool needs_decoding() const { return texels != stored; }
    // A block of an uncompressed format is one texel.
    uint32_t block_side() const { return stored.info().block_width; }
    uint32_t block_bytes() const { return stored.bytes(); }
};

std::optional<ImageFormat> format_of(VkFormat format);

} // namespace tepui::vk

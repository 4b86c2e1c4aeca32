// The image formats that the driver offers.
#pragma once

#include <array>
#include <optional>
#include <span>

#include <vulkan/vulkan_core.h>

#include "runtime/format.h"

namespace tepui::vk {

using Color = std::array<float, 4>;

// A format that the simulators' texture units do not read. A dispatch samples a decoded copy of such an image, with
// the same shader code that a real texture unit would take.
struct Codec {
    VkFormat format;
    runtime::Format decoded; // holds every value exactly
    bool has_alpha;
    uint8_t block_side; // in texels
    uint8_t block_bytes;
    // An sRGB format's result is still sRGB.
    Color (*decode)(const uint8_t* block, unsigned x, unsigned y);
    uint32_t (*encode)(const Color& color) = nullptr; // for clears, which no compressed format has
};

// The 16-bit formats and the one with a shared exponent.
std::span<const Codec> packed_codecs();
// ETC2 and EAC.
std::span<const Codec> etc2_codecs();

struct ImageFormat {
    runtime::Format texels; // as the simulators see them
    const Codec* codec = nullptr;

    // A block of an uncompressed format is one texel.
    uint32_t block_side() const { return codec != nullptr ? codec->block_side : 1; }
    uint32_t block_bytes() const { return codec != nullptr ? codec->block_bytes : texels.bytes(); }
    void encode(const runtime::Texel& texel, uint8_t* to) const;
};

std::optional<ImageFormat> format_of(VkFormat format);

} // namespace tepui::vk

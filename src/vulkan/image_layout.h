// Where an image's texels lie: layer after layer, each with its whole chain of levels; in a level, slices, rows and
// blocks. That is the packed arrangement of runtime::Texture, in both tilings.
#pragma once

#include "runtime/texture.h"
#include "vulkan/formats.h"

namespace tepui::vk {

using Index3 = std::array<uint32_t, 3>;

struct ImageLayout {
    ImageFormat format;
    Index3 size{1, 1, 1}; // of level 0, in texels
    uint32_t levels = 1;
    uint32_t layers = 1;

    // At address 0.
    runtime::Texture stored_texture() const;
    Index3 in_blocks(const Index3& texels) const;
    Index3 level_blocks(uint32_t level) const;
    uint64_t level_offset(uint32_t level) const;
    uint64_t layer_bytes() const { return level_offset(levels); }
    uint64_t total_bytes() const { return layer_bytes() * layers; }
    uint64_t block_offset(uint32_t level, uint32_t layer, const Index3& block) const;
};

// Decodes the image of that layout at texture.address into a new region, and points the texture there.
runtime::ScopedRegion decode_image(runtime::Memory& memory, const ImageLayout& layout, runtime::Texture& texture);

} // namespace tepui::vk

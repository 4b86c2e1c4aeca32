#include "vulkan/image_layout.h"

#include "util/bits.h"

namespace tepui::vk {

Index3 ImageLayout::in_blocks(const Index3& texels) const {
    return {divide_up(texels[0], format.block_side()), divide_up(texels[1], format.block_side()), texels[2]};
}

runtime::Texture ImageLayout::stored_texture() const {
    return {.format = format.stored, .size = size, .layers = layers, .levels = uint8_t(levels)};
}

Index3 ImageLayout::level_blocks(uint32_t level) const {
    return stored_texture().level_blocks(level);
}

uint64_t ImageLayout::level_offset(uint32_t level) const {
    return stored_texture().level_offset(level);
}

uint64_t ImageLayout::block_offset(uint32_t level, uint32_t layer, const Index3& block) const {
    return stored_texture().texel_address(level, layer, block);
}

runtime::ScopedRegion decode_image(runtime::Memory& memory, const ImageLayout& layout, runtime::Texture& texture) {
    runtime::Texture source = layout.stored_texture();
    source.address = texture.address;
    source.dimension = texture.dimension;
    runtime::ScopedRegion decoded(memory, memory.allocate("a decoded image", texture.total_bytes()));
    texture.address = decoded->address();

    const auto decode_row = [&](int32_t level, int32_t layer, uint32_t y, uint32_t z) {
        uint8_t* to = decoded->bytes().data() + (texture.texel_address(level, layer, {0, y, z}) - texture.address);
        for (uint32_t x = 0; x < texture.level_size(level)[0]; ++x)
            texture.format.encode(runtime::fetch(memory, source, {{int32_t(x), int32_t(y), int32_t(z)}, layer, level}),
                                  to + x * texture.format.bytes());
    };
    for (uint32_t layer = 0; layer < texture.layers; ++layer)
        for (uint32_t level = texture.base_level; level <= texture.max_level; ++level)
            for (uint32_t z = 0; z < texture.level_size(level)[2]; ++z)
                for (uint32_t y = 0; y < texture.level_size(level)[1]; ++y)
                    decode_row(level, layer, y, z);
    return decoded;
}

} // namespace tepui::vk

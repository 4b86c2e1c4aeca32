#include "vulkan/image_layout.h"

#include "util/bits.h"

namespace tepui::vk {

Index3 ImageLayout::in_blocks(const Index3& texels) const {
    return {divide_up(texels[0], format.block_side()), divide_up(texels[1], format.block_side()), texels[2]};
}

Index3 ImageLayout::level_blocks(uint32_t level) const {
    return in_blocks(runtime::Texture{.size = size}.level_size(level));
}

uint64_t ImageLayout::level_offset(uint32_t level) const {
    uint64_t blocks = 0;
    for (uint32_t i = 0; i < level; ++i) {
        const Index3 extent = level_blocks(i);
        blocks += uint64_t{extent[0]} * extent[1] * extent[2];
    }
    return blocks * format.block_bytes();
}

uint64_t ImageLayout::block_offset(uint32_t level, uint32_t layer, const Index3& block) const {
    const Index3 extent = level_blocks(level);
    const uint64_t number = (uint64_t{block[2]} * extent[1] + block[1]) * extent[0] + block[0];
    return layer * layer_bytes() + level_offset(level) + number * format.block_bytes();
}

runtime::ScopedRegion decode_image(runtime::Memory& memory, const ImageLayout& layout, runtime::Texture& texture) {
    const Codec& codec = *layout.format.codec;
    const runtime::Region& source = memory.readable(texture.address, layout.total_bytes());
    const uint8_t* blocks = source.bytes().data() + (texture.address - source.address());
    runtime::ScopedRegion decoded(memory, memory.allocate("a decoded image", texture.total_bytes()));
    texture.address = decoded->address();

    // The codec's sRGB values go into the copy as they are.
    runtime::Format stored = texture.format;
    if (stored.numeric == runtime::Numeric::Srgb)
        stored.numeric = runtime::Numeric::Unorm;
    const uint32_t side = codec.block_side;
    const auto decode_row = [&](uint32_t level, uint32_t layer, uint32_t y, uint32_t z) {
        const uint8_t* from = blocks + layout.block_offset(level, layer, {0, y / side, z});
        uint8_t* to = decoded->bytes().data() + (texture.texel_address(level, layer, {0, y, z}) - texture.address);
        for (uint32_t x = 0; x < texture.level_size(level)[0]; ++x) {
            const Color color = codec.decode(from + x / side * codec.block_bytes, x % side, y % side);
            stored.encode(std::bit_cast<runtime::Texel>(color), to + x * stored.bytes());
        }
    };
    for (uint32_t layer = 0; layer < texture.layers; ++layer)
        for (uint32_t level = texture.base_level; level <= texture.max_level; ++level)
            for (uint32_t z = 0; z < texture.level_size(level)[2]; ++z)
                for (uint32_t y = 0; y < texture.level_size(level)[1]; ++y)
                    decode_row(level, layer, y, z);
    return decoded;
}

} // namespace tepui::vk

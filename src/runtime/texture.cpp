// Image layout, size queries and unfiltered access. sample.cpp has filtering.
#include "runtime/texture.h"

#include "runtime/texel_access.h"
#include "util/error.h"

namespace tepui::runtime {

namespace {

std::optional<uint64_t> address_in_range(const Texture& texture, const TexelIndex& index) {
    if (texture.address == 0 || uint32_t(index.level) >= texture.query_levels() ||
        uint32_t(index.layer) >= texture.layers || uint32_t(index.sample) >= texture.samples)
        return std::nullopt;
    const unsigned level = texture.base_level + index.level;
    const std::array<uint32_t, 3> size = texture.level_size(level);
    std::array<uint32_t, 3> at{};
    for (unsigned axis = 0; axis < axis_count(texture.dimension); ++axis) {
        at[axis] = index.coord[axis];
        if (at[axis] >= size[axis])
            return std::nullopt;
    }
    return texture.texel_address(level, index.layer, at) + index.sample * texture.format.bytes();
}

} // namespace

uint64_t Texture::level_offset(unsigned level) const {
    uint64_t texels = 0;
    for (unsigned i = 0; i < level; ++i) {
        const std::array<uint32_t, 3> extent = level_size(i);
        texels += uint64_t{extent[0]} * extent[1] * extent[2];
    }
    return texels * samples * format.bytes();
}

uint64_t Texture::texel_address(unsigned level, uint32_t layer, const std::array<uint32_t, 3>& at) const {
    const std::array<uint32_t, 3> extent = level_size(level);
    const uint64_t texel = (uint64_t{at[2]} * extent[1] + at[1]) * extent[0] + at[0];
    return address + (layer == 0 ? 0 : layer * layer_bytes()) + level_offset(level) + texel * samples * format.bytes();
}

uint32_t Texture::query_levels() const {
    return address == 0 ? 0 : std::max(std::min<int>(levels - 1, max_level) - base_level + 1, 0);
}

Texel Texture::query_size(uint32_t level) const {
    Texel result{};
    if (level >= query_levels())
        return result;
    const unsigned axes = axis_count(dimension);
    std::copy_n(level_size(base_level + level).begin(), axes, result.begin());
    if (is_array)
        result[axes] = dimension == Dimension::Cube ? layers / 6 : layers;
    return result;
}

bool passes(Compare compare, float value, float stored) {
    if (compare == Compare::Always || compare == Compare::NotEqual)
        return compare == Compare::Always || value != stored;
    const unsigned relation = value < stored ? 1 : value == stored ? 2 : value > stored ? 4 : 0;
    return (unsigned(compare) & relation) != 0;
}

TexelIndex texel_index(const Texture& texture, std::span<const uint32_t> coordinates) {
    TexelIndex index;
    const size_t axes = axis_count(texture.dimension);
    std::copy_n(coordinates.begin(), std::min(axes, coordinates.size()), index.coord.begin());
    if ((texture.is_array || texture.dimension == Dimension::Cube) && axes < coordinates.size())
        index.layer = int32_t(coordinates[axes]);
    return index;
}

Texel fetch(Memory& memory, const Texture& texture, const TexelIndex& index) {
    const std::optional<uint64_t> address = address_in_range(texture, index);
    return address ? apply_swizzle(texture, read_texel(memory, texture.format, *address)) : Texel{};
}

void image_store(Memory& memory, const Texture& texture, const TexelIndex& index, const Texel& texel) {
    if (const std::optional<uint64_t> address = address_in_range(texture, index)) {
        uint8_t bytes[sizeof(Texel)];
        texture.format.encode(texel, bytes);
        memory.write(*address, bytes, texture.format.bytes());
    }
}

uint32_t image_atomic(Memory& memory, const Texture& texture, const TexelIndex& index, AtomicOp op, uint32_t operand,
                      uint32_t compare) {
    const std::optional<uint64_t> address = address_in_range(texture, index);
    if (address && texture.format.bytes() != 4)
        fail(ErrorKind::Fault, "atomic operation on an image whose texels have {} bytes, not 4",
             texture.format.bytes());
    return address ? memory.atomic(op, *address, operand, compare) : 0;
}

} // namespace tepui::runtime

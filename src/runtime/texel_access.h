// What filtered and unfiltered texture access share.
#pragma once

#include "runtime/texture.h"

namespace tepui::runtime {

// The axes of one layer or face.
inline unsigned axis_count(Dimension dimension) {
    return dimension == Dimension::D3 ? 3 : dimension == Dimension::D2 || dimension == Dimension::Cube ? 2 : 1;
}

inline Texel read_texel(Memory& memory, Format format, uint64_t address) {
    const Region& region = memory.readable(address, format.bytes());
    return format.decode(region.bytes().data() + (address - region.address()));
}

inline Texel apply_swizzle(const Texture& texture, const Texel& texel) {
    const uint32_t choices[] = {texel[0], texel[1], texel[2], texel[3], 0, texture.format.one()};
    Texel result;
    for (unsigned i = 0; i < 4; ++i)
        result[i] = choices[unsigned(texture.swizzle[i])];
    return result;
}

} // namespace tepui::runtime

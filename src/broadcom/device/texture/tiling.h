// The ways in which V3D lays an image out in memory, for the TMU, the TFU and the tile buffer's loads and stores.
//
// All but raster order are made of utiles: 64 bytes that hold a small rectangle of texels, row by row. Four utiles in
// a square make a UIF block of 256 bytes. A compressed format's block counts as one texel here.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/memory.h"

namespace tepui::v3d_device {

// Numbered as the "Memory Format" field of a tile load or store.
enum class Tiling : uint8_t {
    Raster,
    LinearTile, // one row or one column of utiles
    UbLinear1, // rows of one UIF block
    UbLinear2, // rows of two
    Uif, // columns, each four UIF blocks wide and as tall as the image
    UifXor, // the same, but odd columns exchange each 16 rows of blocks with the next 16, to spread over DRAM's banks
};

// In texels, for a texel of 1, 2, 4, 8 or 16 bytes.
constexpr uint32_t utile_width(uint32_t texel_bytes) {
    return texel_bytes <= 2 ? 8 : texel_bytes <= 8 ? 4 : 2;
}
constexpr uint32_t utile_height(uint32_t texel_bytes) {
    return texel_bytes == 1 ? 8 : texel_bytes <= 4 ? 4 : 2;
}

struct TexelRect {
    uint32_t x = 0, y = 0, width = 0, height = 0;
};

// One level of one layer.
struct TiledImage {
    uint32_t address = 0;
    Tiling tiling = Tiling::Raster;
    uint32_t texel_bytes = 4; // a power of two, except in raster order
    // In raster order, the bytes from row to row. For UIF, the padded height in UIF blocks. Otherwise unused.
    uint32_t pitch = 0;

    // Of a texel, from `address`.
    uint32_t offset(uint32_t x, uint32_t y) const;
    // The same for many texels.
    void offsets(const uint32_t* x, const uint32_t* y, uint32_t* result, size_t count) const;

    // Copy a rectangle to and from rows of texels, `stride` bytes apart. A texel outside mapped memory is a fault.
    void read(runtime::Memory& memory, const TexelRect& rect, uint8_t* to, size_t stride) const;
    void write(runtime::Memory& memory, const TexelRect& rect, const uint8_t* from, size_t stride) const;
};

} // namespace tepui::v3d_device

// Where the elements of an image lie in memory, for the texture unit and for colour and depth targets alike.
//
// An element is a texel, or a block of a compressed format. A tiled image is made of blocks of 256 bytes to 256 KiB. In
// a block, each bit of an element's offset is the exclusive or of some bits of its coordinates, so the offset is the
// exclusive or of one table entry for each coordinate. A slice holds all its levels, the smallest first.
#pragma once

#include <array>
#include <vector>

#include "runtime/texture.h"

namespace tepui::rdna {

inline constexpr uint8_t linear_swizzle_mode = 0;

// All that a layout depends on. The number of slices is not among it.
struct ImageShape {
    uint8_t swizzle_mode = linear_swizzle_mode; // SW_MODE
    bool is_3d = false;
    uint8_t element_bytes = 4;
    uint8_t samples = 1;
    uint8_t levels = 1;
    uint32_t width = 1, height = 1; // of level 0, in elements
    uint32_t pitch = 0; // in elements, if a linear image of one level has more than the least
};

// What x, y, the slice and the sample each add to an offset in a block. The size of each table is a power of two, and
// the coordinate's higher bits do not count.
using SwizzleTables = std::array<std::vector<uint32_t>, 4>;

class ImageLayout final : public runtime::Placement {
public:
    struct Level {
        uint32_t offset = 0; // from the start of the slice
        uint32_t row_bytes = 0; // of a row of blocks
        uint32_t x = 0, y = 0; // of its corner, if it shares a block with other levels
    };

    // From `address`.
    uint32_t offset(unsigned level, uint32_t x, uint32_t y, uint32_t slice, uint32_t sample = 0) const {
        uint32_t result = 0;
        find_offsets(level, &x, &y, &slice, &sample, &result, 1);
        return result;
    }

    void find_offsets(unsigned level, const uint32_t* x, const uint32_t* y, const uint32_t* slice,
                      const uint32_t* sample, uint32_t* offsets, size_t count) const override;

    uint64_t address = 0;
    uint32_t first_slice = 0; // of a view, whose users count from there
    std::array<Level, 16> levels{};
    // A linear image's block is one element, and it has no tables.
    uint32_t block_bytes = 0;
    std::array<uint8_t, 3> block_shifts{}; // the logarithms of a block's width, height and depth
    uint32_t slice_bytes = 0; // of as many slices as a block is deep
    const SwizzleTables* swizzle = nullptr;
    uint32_t pipe_bank_xor = 0;
};

// Knows a chip's tiled layouts. Any thread may call it.
class Tiler {
public:
    // Fills in all but the address and the pipe and bank bits. The tables last as long as the tiler.
    virtual ImageLayout lay_out(const ImageShape& shape) const = 0;

protected:
    ~Tiler() = default;
};

// What only Mesa's libraries know. Without them, images are linear and not BC.
struct ImageSupport {
    const Tiler* tiler = nullptr;
    runtime::BlockDecoder block_decoder = nullptr;
};

// `base` is the address in a descriptor or register, in bytes. Those of its bits that lie within a block are not part
// of the image's address: they flip the same bits of every offset, to spread images over the memory's channels.
ImageLayout lay_out_image(uint64_t base, const ImageShape& shape, const ImageSupport& support);

} // namespace tepui::rdna

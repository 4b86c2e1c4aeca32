// Where the pixels of one level of an image lie. The texture unit, the blitter and the render targets all agree on it.
//
// A tiled image is made of blocks of 256 bytes, inside which the bits of x and y interleave. Two by four blocks make a
// macrotile, and rows of macrotiles follow each other. Bits of x and y also flip other bits of the address, which
// spreads neighbours over the memory's channels and banks. Programs can see all this through Vulkan's host image copy.
#pragma once

#include <cstdint>

namespace tepui::adreno {

// How the simulated kernel has set up the memory's banks, which it tells the drivers.
inline constexpr uint32_t highest_bank_bit = 15;
inline constexpr uint32_t bank_swizzle_levels = 0b110;

class Surface {
public:
    Surface() = default;
    // `tile_mode` is the field of a register or descriptor. `pitch` is in bytes, for a row of pixels in either mode.
    // The samples of a pixel lie side by side. A compressed block counts as a pixel.
    Surface(uint32_t tile_mode, uint32_t pitch, uint32_t sample_bytes, uint32_t samples = 1);

    bool is_tiled() const { return block_height_ != 0; }
    uint32_t pitch() const { return pitch_; }

    // A pixel's distance from the start of its layer is (column(x) ^ row_bits(y)) + row_start(y), so that a loop can
    // keep the parts that it does not change.
    uint32_t column(uint32_t x) const {
        if (!is_tiled())
            return x * pixel_bytes_;
        const uint32_t block = x >> block_width_;
        const uint32_t pixel = (x & 1) | (x & 2) << 1 | (x & 28) << 2;
        return (pixel << pixel_shift_ & 255) | ((-(block & 1) & 7) ^ (block & channel_mask_) ^ (block >> 1 << 3)) << 8;
    }
    uint32_t row_bits(uint32_t y) const {
        if (!is_tiled())
            return 0;
        const uint32_t block = y >> block_height_;
        const uint32_t pixel = (y & 1) << 1 | (y & 2) << 2 | (y & 4) << 5;
        return (pixel << pixel_shift_ & 255) | ((-(block & 1) & 6) ^ (-(block >> 1 & 1) & 3)) << 8 |
               (block & bank_mask_) << (highest_bank_bit - 3);
    }
    uint32_t row_start(uint32_t y) const { return (y & row_mask_) * pitch_; }

    uint32_t offset(uint32_t x, uint32_t y) const { return (column(x) ^ row_bits(y)) + row_start(y); }

private:
    uint32_t pitch_ = 0, pixel_bytes_ = 0;
    // Logarithms, for a tiled image.
    uint32_t pixel_shift_ = 0, block_width_ = 0, block_height_ = 0;
    uint32_t channel_mask_ = 0, bank_mask_ = 0, row_mask_ = ~0U;
};

} // namespace tepui::adreno

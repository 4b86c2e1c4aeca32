#include "freedreno/simulator/surface.h"

#include <bit>

#include "util/error.h"

namespace tepui::adreno {

Surface::Surface(uint32_t tile_mode, uint32_t pitch, uint32_t sample_bytes, uint32_t samples)
    : pitch_(pitch), pixel_bytes_(sample_bytes * samples) {
    constexpr uint32_t linear = 0, tiled = 3;
    if (tile_mode == linear)
        return;
    if (tile_mode != tiled)
        fail(ErrorKind::Fault, "tile mode {} is that of GMEM, which is not simulated", tile_mode);
    if (!std::has_single_bit(pixel_bytes_) || pixel_bytes_ > 64)
        fail(ErrorKind::Fault, "pixels of {} bytes cannot be tiled", pixel_bytes_);
    pixel_shift_ = std::countr_zero(pixel_bytes_);
    block_height_ = pixel_bytes_ == 1 ? 3 : pixel_bytes_ <= 16 ? 2 : 1;
    block_width_ = 8 - pixel_shift_ - block_height_;
    row_mask_ = ~0U << (block_height_ + 2);
    channel_mask_ = pixel_bytes_ < 16 ? 2 : 0;

    // A bit of the macrotile's row flips a bit of the address only where that stays inside the row.
    const uint32_t blocks = pitch >> (pixel_shift_ + block_width_);
    const uint32_t first_alignment = highest_bank_bit - (pixel_bytes_ == 1 ? 9 : 10);
    constexpr uint32_t level_of_row_bit[] = {0b010, 0b100, 0b001};
    for (uint32_t bit = 0; bit < 3; ++bit)
        if ((bank_swizzle_levels & level_of_row_bit[bit]) != 0 && blocks % (1U << (first_alignment + bit)) == 0)
            bank_mask_ |= 4U << bit;
}

} // namespace tepui::adreno

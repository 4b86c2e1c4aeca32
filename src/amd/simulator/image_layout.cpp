#include "amd/simulator/image_layout.h"

#include "util/bits.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

// Rows start at multiples of 256 bytes. Room is left for levels whose sizes were rounded up.
ImageLayout lay_out_linear(const ImageShape& shape) {
    if (shape.samples > 1)
        fail(ErrorKind::Fault, "a multisampled image cannot be linear");
    ImageLayout layout;
    layout.block_bytes = shape.element_bytes;
    for (unsigned level = shape.levels; level-- != 0;) {
        const uint32_t row_bytes =
            align_up(std::max(divide_up(shape.width, 1U << level), shape.pitch) * shape.element_bytes, 256);
        layout.levels[level] = {layout.slice_bytes, row_bytes};
        layout.slice_bytes += row_bytes * divide_up(shape.height, 1U << level);
    }
    return layout;
}

} // namespace

void ImageLayout::find_offsets(unsigned level, const uint32_t* x, const uint32_t* y, const uint32_t* slice,
                               const uint32_t* sample, uint32_t* __restrict offsets, size_t count) const {
    const Level in = levels[level];
    const auto [width_shift, height_shift, depth_shift] = block_shifts;
    for (size_t i = 0; i < count; ++i)
        offsets[i] = ((slice[i] + first_slice) >> depth_shift) * slice_bytes + in.offset +
                     ((y[i] + in.y) >> height_shift) * in.row_bytes + ((x[i] + in.x) >> width_shift) * block_bytes +
                     pipe_bank_xor;
    if (swizzle == nullptr)
        return;
    // Every block starts at a multiple of its size, so the bits within it can be flipped in place.
    const auto flip = [&](unsigned axis, const uint32_t* at, uint32_t first) {
        const uint32_t* table = (*swizzle)[axis].data();
        const size_t mask = (*swizzle)[axis].size() - 1;
        for (size_t i = 0; mask != 0 && i < count; ++i)
            offsets[i] ^= table[(at[i] + first) & mask];
    };
    flip(0, x, in.x);
    flip(1, y, in.y);
    flip(2, slice, first_slice);
    if (sample != nullptr)
        flip(3, sample, 0);
}

ImageLayout lay_out_image(uint64_t base, const ImageShape& shape, const ImageSupport& support) {
    const bool is_linear = shape.swizzle_mode == linear_swizzle_mode;
    if (!is_linear && support.tiler == nullptr)
        fail(ErrorKind::Unsupported, "swizzle mode {} needs Mesa's address library, which this build lacks",
             shape.swizzle_mode);
    ImageLayout layout = is_linear ? lay_out_linear(shape) : support.tiler->lay_out(shape);
    // The runtime's offsets have 31 bits.
    if (uint64_t{shape.width} * shape.height * shape.element_bytes * shape.samples >
        (shape.levels > 1 ? 1U << 30 : 1U << 31))
        fail(ErrorKind::Limit, "the simulator takes images of at most 2 GiB");
    constexpr uint8_t first_xor_mode = 16;
    layout.pipe_bank_xor = shape.swizzle_mode >= first_xor_mode ? base % layout.block_bytes : 0;
    layout.address = base - layout.pipe_bank_xor;
    return layout;
}

} // namespace tepui::rdna

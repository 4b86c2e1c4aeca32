#include "amd/simulator/image_layout.h"

#include "util/bits.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

// Rows start at multiples of 256 bytes. Room is left for levels whose sizes were rounded up.
ImageLayout lay_out_linear(const ImageShape& shape) {
    if (shape.samples > 1)
        fail(ErrorKind::Fault, "a multisampled image cannot be linear");
    // Elements of three channels are laid out as three of one channel.
    const uint32_t row_alignment = 256 / (shape.element_bytes & -shape.element_bytes);
    ImageLayout layout;
    layout.block_bytes = shape.element_bytes;
    for (unsigned level = shape.levels; level-- != 0;) {
        const uint32_t pitch = align_up(std::max(divide_up(shape.width, 1U << level), shape.pitch), row_alignment);
        layout.levels[level] = {layout.slice_bytes, pitch};
        layout.slice_bytes += pitch * divide_up(shape.height, 1U << level) * shape.element_bytes;
    }
    return layout;
}

} // namespace

void ImageLayout::find_offsets(unsigned level, const uint32_t* x, const uint32_t* y, const uint32_t* slice,
                               const uint32_t* sample, uint32_t* __restrict offsets, size_t count) const {
    for (size_t i = 0; i < count; ++i)
        offsets[i] = offset(level, x[i], y[i], slice[i], sample != nullptr ? sample[i] : 0);
}

ImageLayout lay_out_image(uint64_t base, const ImageShape& shape, const ImageSupport& support) {
    const bool is_linear = shape.swizzle_mode == linear_swizzle_mode;
    if (!is_linear && support.tiler == nullptr)
        fail(ErrorKind::Unsupported, "swizzle mode {} needs Mesa's address library, which this build lacks",
             shape.swizzle_mode);
    ImageLayout layout = is_linear ? lay_out_linear(shape) : support.tiler->lay_out(shape);
    constexpr uint8_t first_xor_mode = 16;
    layout.pipe_bank_xor = shape.swizzle_mode >= first_xor_mode ? base % layout.block_bytes : 0;
    layout.address = base - layout.pipe_bank_xor;
    return layout;
}

} // namespace tepui::rdna

// Each layer of an array holds its whole chain of levels, while a 3D image has all the slices of a level together. The
// rules are those that Mesa's fd6_layout.c must follow for the hardware to find its texels.
#include "freedreno/simulator/image.h"

#include "runtime/host_vectors.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

constexpr uint32_t slice_alignment = 4096;

// A tiled level is padded to whole rows of macrotiles.
uint32_t tiled_row_alignment(runtime::Format format) {
    return format.bytes() == 1 || format.layout == runtime::Layout::RG8 ? 32 : 16;
}

} // namespace

void fail_compression() {
    fail(ErrorKind::Unsupported, "the image is compressed with UBWC, which is not simulated: `noubwc` in TU_DEBUG and "
                                 "FD_MESA_DEBUG turns it off");
}

Image::Image(const runtime::Texture& texture, const ImageLayout& layout) : texture_(texture) {
    TEPUI_CHECK(texture.levels <= levels_.size());
    texture_.placement = this;
    const bool is_3d = texture.dimension == runtime::Dimension::D3;
    uint32_t offset = 0, slice_pitch = layout.array_pitch, min_slice_pitch = layout.min_slice_pitch;
    for (unsigned level = 0; level < texture.levels; ++level) {
        const bool stays_tiled =
            level == 0 || layout.tiles_all_levels || texture.level_size(level)[0] >= min_tiled_width;
        const uint32_t pitch =
            level == 0 ? layout.pitch : align_up(std::max(layout.pitch >> level, 1U), layout.pitch_alignment);
        const Surface surface(stays_tiled ? layout.tile_mode : 0, pitch, texture.format.bytes(), texture.samples);
        const std::array<uint32_t, 3> blocks = texture.level_blocks(level);
        const uint32_t bytes =
            pitch * align_up(blocks[1], surface.is_tiled() ? tiled_row_alignment(texture.format) : 1);
        if (is_3d && level != 0) {
            slice_pitch = std::max(slice_pitch / 4, min_slice_pitch);
            // The descriptor's minimum has only four bits. A larger one shows where a slice would no longer fit.
            if (slice_pitch < bytes || slice_pitch % slice_alignment != 0)
                slice_pitch = min_slice_pitch = align_up(std::max(slice_pitch, bytes), slice_alignment);
        }
        levels_[level] = {surface, offset, slice_pitch};
        offset += is_3d ? slice_pitch * blocks[2] : bytes;
    }
}

Image& Image::operator=(const Image& other) { // NOLINT(bugprone-unhandled-self-assignment)
    texture_ = other.texture_;
    texture_.placement = this;
    levels_ = other.levels_;
    return *this;
}

void Image::find_offsets(unsigned level, const uint32_t* x, const uint32_t* y, const uint32_t* slice,
                         const uint32_t* sample, uint32_t* __restrict offsets, size_t count) const {
    runtime::vectorized([&] {
        // A copy, which the stores cannot alias.
        const Level place = levels_[level];
        for (size_t i = 0; i < count; ++i)
            offsets[i] = place.offset + slice[i] * place.slice_pitch + place.surface.offset(x[i], y[i]);
    });
    for (size_t i = 0; texture_.samples > 1 && sample != nullptr && i < count; ++i)
        offsets[i] += sample[i] * texture_.format.bytes();
}

} // namespace tepui::adreno

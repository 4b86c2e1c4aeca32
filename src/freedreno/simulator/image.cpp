// Each layer of an array holds its whole chain of levels, while a 3D image has all the slices of a level together. The
// rules are those that Mesa's fd6_layout.c must follow for the hardware to find its texels.
#include "freedreno/simulator/image.h"

#include <utility>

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

// The slices of a 3D image shrink to a quarter in each level, down to a minimum. The descriptor has only the lowest
// four bits of that minimum in pages, so a larger one is found as Mesa finds it: where a quarter would no longer do.
class SlicePitches {
public:
    explicit SlicePitches(const ImageLayout& layout) : pitch_(layout.array_pitch), minimum_(layout.min_slice_pitch) {}

    // For a level whose slices take `bytes`, after one whose slices take `bytes_before`.
    uint32_t next(uint32_t bytes, uint32_t bytes_before, bool has_halved_rows) {
        if (has_settled_)
            return pitch_;
        const uint32_t quarter = pitch_ / 4;
        const uint32_t pitch = align_up(has_halved_rows ? std::max(quarter, bytes) : bytes, slice_alignment);
        // A view may start at a level that has reached the minimum already. Only there is half of a slice unused.
        const bool is_padded = pitch_ >= 2 * bytes_before;
        has_settled_ = std::exchange(is_first_, false) &&
                       (pitch_ == minimum_ || (is_padded && is_minimum(pitch_) && !is_minimum(pitch)));
        if (!has_settled_) {
            has_settled_ = pitch != quarter || !has_halved_rows;
            pitch_ = std::max(pitch, minimum_);
        }
        return pitch_;
    }

private:
    bool is_minimum(uint32_t pitch) const { return pitch % (16 * slice_alignment) == minimum_; }

    uint32_t pitch_, minimum_;
    bool is_first_ = true, has_settled_ = false;
};

} // namespace

void fail_compression() {
    fail(ErrorKind::Unsupported, "the image is compressed with UBWC, which is not simulated: `noubwc` in TU_DEBUG and "
                                 "FD_MESA_DEBUG turns it off");
}

Image::Image(const runtime::Texture& texture, const ImageLayout& layout) : texture_(texture) {
    TEPUI_CHECK(texture.levels <= levels_.size());
    texture_.placement = this;
    const bool is_3d = texture.dimension == runtime::Dimension::D3;
    uint32_t offset = 0, bytes_before = 0, slice_pitch = layout.array_pitch;
    SlicePitches slices(layout);
    for (unsigned level = 0; level < texture.levels; ++level) {
        const bool stays_tiled =
            level == 0 || layout.tiles_all_levels || texture.level_size(level)[0] >= min_tiled_width;
        const uint32_t pitch =
            level == 0 ? layout.pitch : align_up(std::max(layout.pitch >> level, 1U), layout.pitch_alignment);
        const Surface surface(stays_tiled ? layout.tile_mode : 0, pitch, texture.format.bytes(), texture.samples);
        const std::array<uint32_t, 3> blocks = texture.level_blocks(level);
        const uint32_t bytes =
            pitch * align_up(blocks[1], surface.is_tiled() ? tiled_row_alignment(texture.format) : 1);
        if (is_3d && level != 0)
            slice_pitch = slices.next(bytes, bytes_before, pitch == levels_[level - 1].surface.pitch() / 2);
        levels_[level] = {surface, offset, slice_pitch};
        offset += is_3d ? slice_pitch * blocks[2] : bytes;
        bytes_before = bytes;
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

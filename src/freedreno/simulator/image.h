// An image in memory: its levels and layers, found from level 0 as the hardware finds them. A descriptor, a render
// target and a blit each describe one, and the runtime reads and writes it as a texture.
#pragma once

#include "freedreno/simulator/surface.h"
#include "runtime/texture.h"

namespace tepui::adreno {

// The fields of a descriptor or of registers that place an image's texels. All are in bytes.
struct ImageLayout {
    uint32_t tile_mode = 0;
    uint32_t pitch = 0;
    uint32_t array_pitch = 0; // between layers, or between the slices of level 0
    // Only for an image with several levels.
    uint32_t pitch_alignment = 64;
    uint32_t min_slice_pitch = 0;
    bool tiles_all_levels = false; // otherwise narrow ones are linear
};

// Levels narrower than this are linear, unless the descriptor says otherwise.
inline constexpr uint32_t min_tiled_width = 16;

// For a descriptor or register that turns UBWC on.
[[noreturn]] void fail_compression();

class Image final : public runtime::Placement {
public:
    Image() = default;
    // Throws a fault if the layout does not suit the format.
    Image(const runtime::Texture& texture, const ImageLayout& layout);
    Image(const Image& other) { *this = other; }
    Image& operator=(const Image& other);
    ~Image() = default;

    // It points at this object.
    const runtime::Texture& texture() const { return texture_; }
    const Surface& surface(unsigned level = 0) const { return levels_[level].surface; }
    // Where a layer of a level starts, or a slice of a 3D image.
    uint32_t slice_offset(unsigned level, uint32_t slice) const {
        return levels_[level].offset + slice * levels_[level].slice_pitch;
    }

    void find_offsets(unsigned level, const uint32_t* x, const uint32_t* y, const uint32_t* slice,
                      const uint32_t* sample, uint32_t* offsets, size_t count) const override;

private:
    struct Level {
        Surface surface;
        uint32_t offset = 0, slice_pitch = 0;
    };

    runtime::Texture texture_;
    std::array<Level, 16> levels_;
};

} // namespace tepui::adreno

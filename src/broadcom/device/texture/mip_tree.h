// Where the levels of a texture lie. The TMU and the TFU are told only about level 0, and work out the rest.
//
// Each level lies just below the one before, with the tiling that suits its size. A layer has all its levels together,
// but each level of a 3D texture has all its slices together.
#pragma once

#include <array>
#include <optional>

#include "broadcom/device/texture/tiling.h"
#include "runtime/texture.h"

namespace tepui::v3d_device {

inline constexpr unsigned max_texture_levels = 16;

class MipTree final : public runtime::Placement {
public:
    // UIF for level 0, whatever its size, as images shared with other devices have.
    struct ForcedUif {
        bool xors = false;
        uint32_t padding = 0; // in rows of UIF blocks
    };
    struct Options {
        uint32_t array_stride = 0; // between layers, or between the slices of a 3D texture's level 0
        std::optional<ForcedUif> level_0;
        bool allows_xor = true;
    };

    MipTree() = default;
    // Of the texture, only the address, format, dimension, size and levels count.
    MipTree(const runtime::Texture& texture, const Options& options);

    // Its first layer or slice.
    const TiledImage& level(unsigned level) const { return levels_[level]; }
    // For the TFU, whose source is wherever its job says.
    void move_level_0(const TiledImage& image) { levels_[0] = image; }

    void find_offsets(unsigned level, const uint32_t* x, const uint32_t* y, const uint32_t* slice,
                      const uint32_t* sample, uint32_t* offsets, size_t count) const override;

private:
    std::array<TiledImage, max_texture_levels> levels_;
    std::array<uint32_t, max_texture_levels> slice_strides_{};
};

} // namespace tepui::v3d_device

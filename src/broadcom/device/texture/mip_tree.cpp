// The rules by which the hardware pads and tiles each level. Mesa's drivers allocate by the same rules, and are the
// only public record of them.
#include "broadcom/device/texture/mip_tree.h"

#include <bit>

#include "runtime/host_vectors.h"
#include "util/bits.h"

namespace tepui::v3d_device {
namespace {

// DRAM has 8 banks of pages, and a page holds 4 rows of a UIF column. So rows that are 32 apart share a bank.
constexpr uint32_t dram_page_bytes = 4096;
constexpr uint32_t bank_cycle_rows = 32;
// Neighbouring columns should be a page and a half out of step, or else exactly in step, where XOR separates them.
constexpr uint32_t least_stagger_rows = 6;

uint32_t staggered_rows(uint32_t rows) {
    const uint32_t cycles = rows / bank_cycle_rows * bank_cycle_rows, rest = rows - cycles;
    if (rest > bank_cycle_rows - least_stagger_rows)
        return cycles + bank_cycle_rows;
    return cycles > 0 && rest > 0 ? cycles + std::max(rest, least_stagger_rows) : rows;
}

// The blocks along one axis. From level `first_padded` on, they are as if level 1 had a power of two.
uint32_t stored_blocks(uint32_t size, uint32_t block, unsigned level, unsigned first_padded) {
    if (level < first_padded)
        return divide_up(std::max(size >> level, 1U), block);
    return std::max(std::bit_ceil(divide_up(std::max(size / 2, 1U), block)) >> (level - 1), 1U);
}

struct LevelShape {
    Tiling tiling;
    uint32_t width, height; // in texels, with the padding
};

LevelShape tiled_shape(uint32_t width, uint32_t height, uint32_t texel_bytes,
                       const std::optional<MipTree::ForcedUif>& forced, bool allows_xor) {
    const uint32_t across = utile_width(texel_bytes), down = utile_height(texel_bytes);
    const uint32_t uif_width = align_up(width, 8 * across), rows = divide_up(height, 2 * down);
    if (forced)
        return {forced->xors ? Tiling::UifXor : Tiling::Uif, uif_width, (rows + forced->padding) * 2 * down};
    if (width <= across || height <= down)
        return {Tiling::LinearTile, align_up(width, across), align_up(height, down)};
    if (width <= 4 * across)
        return {width <= 2 * across ? Tiling::UbLinear1 : Tiling::UbLinear2, align_up(width, 2 * across),
                rows * 2 * down};
    const uint32_t padded = staggered_rows(rows);
    return {allows_xor && padded % bank_cycle_rows == 0 ? Tiling::UifXor : Tiling::Uif, uif_width, padded * 2 * down};
}

// Whether this level or a smaller one might use XOR, which needs it to start on a page.
bool might_xor(const LevelShape& shape, uint32_t texel_bytes) {
    return shape.width > 8 * utile_width(texel_bytes) &&
           shape.height > (bank_cycle_rows - least_stagger_rows) * 2 * utile_height(texel_bytes);
}

} // namespace

MipTree::MipTree(const runtime::Texture& texture, const Options& options) {
    using runtime::Dimension;
    const runtime::LayoutInfo& format = texture.format.info();
    const uint32_t bytes = format.bytes;
    const bool is_raster = texture.dimension == Dimension::D1 || texture.dimension == Dimension::Buffer;
    auto address = uint32_t(texture.address);
    for (unsigned level = 0; level < texture.levels; ++level) {
        const uint32_t width = stored_blocks(texture.size[0], format.block_width, level, 2);
        const uint32_t height = stored_blocks(texture.size[1], format.block_height, level, 2);
        const LevelShape shape =
            is_raster
                ? LevelShape{Tiling::Raster, align_up(width, 64 / bytes), 1}
                : tiled_shape(width, height, bytes, level == 0 ? options.level_0 : std::nullopt, options.allows_xor);
        const uint32_t slice_bytes = shape.width * shape.height * bytes;
        if (level > 0)
            address -= align_up(slice_bytes * stored_blocks(texture.size[2], 1, level, 1),
                                level == 1 && might_xor(shape, bytes) ? dram_page_bytes : 1);
        levels_[level] = {address, shape.tiling, bytes,
                          is_raster ? shape.width * bytes : shape.height / (2 * utile_height(bytes))};
        slice_strides_[level] = texture.dimension == Dimension::D3 && level > 0 ? slice_bytes : options.array_stride;
    }
}

void MipTree::find_offsets(unsigned level, const uint32_t* x, const uint32_t* y, const uint32_t* slice, const uint32_t*,
                           uint32_t* offsets, size_t count) const {
    levels_[level].offsets(x, y, offsets, count);
    const uint32_t first = levels_[level].address - levels_[0].address, stride = slice_strides_[level];
    runtime::vectorized([=] {
        for (size_t i = 0; i < count; ++i)
            offsets[i] += first + slice[i] * stride;
    });
}

} // namespace tepui::v3d_device

// A texel's offset is the sum of a term from x and a term from y, so one formula with different strides serves all the
// tiled layouts. Copies go by the rows of utiles, which are the longest runs of bytes that stay together.
#include "broadcom/device/texture/tiling.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/host_vectors.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

class TiledAddressing {
public:
    explicit TiledAddressing(const TiledImage& image)
        : texel_shift_(std::countr_zero(image.texel_bytes)),
          run_shift_(std::countr_zero(utile_width(image.texel_bytes) * image.texel_bytes)),
          height_shift_(6 - run_shift_) {
        if (!std::has_single_bit(image.texel_bytes) || image.texel_bytes > 16)
            fail(ErrorKind::Fault, "texels of {} bytes cannot be tiled", image.texel_bytes);
        switch (image.tiling) {
        case Tiling::LinearTile:
            block_shift_ = block_row_shift_ = 7;
            utile_row_shift_ = 6;
            column_bytes_ = 512;
            break;
        case Tiling::UbLinear1: block_row_shift_ = 8; break;
        case Tiling::UbLinear2: block_row_shift_ = 9; break;
        case Tiling::UifXor: odd_column_flip_ = 16 << block_row_shift_; [[fallthrough]];
        case Tiling::Uif: column_bytes_ = image.pitch << block_row_shift_; break;
        default: fail(ErrorKind::Fault, "memory format {} is unknown", unsigned(image.tiling));
        }
    }

    uint32_t run_bytes() const { return 1U << run_shift_; }

    uint32_t offset(uint32_t x, uint32_t y) const {
        const uint32_t byte = x << texel_shift_, utile_x = byte >> run_shift_, utile_y = y >> height_shift_;
        const uint32_t column = utile_x >> 3;
        const uint32_t across = (byte & (run_bytes() - 1)) + ((utile_x & 1) << 6) +
                                ((utile_x >> 1 & 3) << block_shift_) + column * column_bytes_;
        const uint32_t down =
            (y << run_shift_ & 63) + ((utile_y & 1) << utile_row_shift_) + (utile_y >> 1 << block_row_shift_);
        return across + (down ^ (-(column & 1) & odd_column_flip_));
    }

private:
    // As powers of two: the bytes of a texel and of a utile's row, and the rows of a utile.
    uint32_t texel_shift_, run_shift_, height_shift_;
    // Likewise, the bytes to the next pair of utiles across, the next utile down and the next pair down.
    uint32_t block_shift_ = 8, utile_row_shift_ = 7, block_row_shift_ = 10;
    uint32_t column_bytes_ = 1024;
    uint32_t odd_column_flip_ = 0;
};

// Finds bytes of an image in memory, and remembers their region for the next.
template <bool Writes>
class ImageBytes {
public:
    ImageBytes(runtime::Memory& memory, uint32_t address) : memory_(memory), address_(address) {}

    uint8_t* at(uint32_t offset, uint32_t bytes) {
        const uint64_t address = address_ + offset;
        if (address < region_address_ || address - region_address_ + bytes > region_.size()) {
            const runtime::Region& found = Writes ? memory_.writable(address, bytes) : memory_.readable(address, bytes);
            region_address_ = found.address();
            region_ = found.bytes();
        }
        return region_.data() + (address - region_address_);
    }

private:
    runtime::Memory& memory_;
    uint64_t address_, region_address_ = 0;
    std::span<uint8_t> region_;
};

// Both walks call copy(texels in memory, offset in the caller's rows, bytes) for each run of the rectangle.
template <bool Writes, typename Copy>
void walk_utiles(ImageBytes<Writes> memory, const TiledImage& image, const TexelRect& rect, size_t stride, Copy copy) {
    const TiledAddressing addressing(image);
    const uint32_t run = addressing.run_bytes();
    const uint32_t width = utile_width(image.texel_bytes), height = utile_height(image.texel_bytes);
    for (uint32_t y = 0, rows = 0; y < rect.height; y += rows) {
        rows = std::min(height - ((rect.y + y) & (height - 1)), rect.height - y);
        for (uint32_t x = 0, texels = 0; x < rect.width; x += texels) {
            texels = std::min(width - ((rect.x + x) & (width - 1)), rect.width - x);
            const uint32_t bytes = texels * image.texel_bytes;
            uint8_t* const utile = memory.at(addressing.offset(rect.x + x, rect.y + y), (rows - 1) * run + bytes);
            for (uint32_t row = 0; row < rows; ++row)
                copy(utile + row * run, (y + row) * stride + x * image.texel_bytes, bytes);
        }
    }
}

// For a rectangle of whole UIF blocks, as most tiles are. It goes down each column in turn, which is the order of
// memory, and its runs have a constant size, so each is one or two moves.
template <uint32_t Run, bool Writes, typename Copy>
void walk_blocks(ImageBytes<Writes> memory, const TiledImage& image, const TexelRect& rect, size_t stride, Copy copy) {
    const TiledAddressing addressing(image);
    constexpr uint32_t rows = 64 / Run;
    const uint32_t texel_bytes = image.texel_bytes, width = 2 * utile_width(texel_bytes);
    for (uint32_t x = 0, texels = 0; x < rect.width; x += texels) {
        texels = std::min(4 * width - (rect.x + x) % (4 * width), rect.width - x);
        const uint32_t blocks = texels / width;
        for (uint32_t y = 0; y < rect.height; y += 2 * rows) {
            uint8_t* block = memory.at(addressing.offset(rect.x + x, rect.y + y), 256 * blocks);
            size_t at = y * stride + x * texel_bytes;
            for (uint32_t i = 0; i < blocks; ++i, block += 256, at += 2 * Run)
                for (uint32_t row = 0; row < 2 * rows; ++row) {
                    uint8_t* const left = block + row / rows * 128 + row % rows * Run;
                    copy(left, at + row * stride, Run);
                    copy(left + 64, at + row * stride + Run, Run);
                }
        }
    }
}

template <bool Writes, typename Copy>
void for_each_run(runtime::Memory& memory, const TiledImage& image, const TexelRect& rect, size_t stride, Copy copy) {
    ImageBytes<Writes> bytes(memory, image.address);
    if (image.tiling == Tiling::Raster) {
        const uint32_t row_bytes = rect.width * image.texel_bytes;
        for (uint32_t y = 0; y < rect.height && row_bytes > 0; ++y)
            copy(bytes.at(image.offset(rect.x, rect.y + y), row_bytes), y * stride, row_bytes);
        return;
    }
    // What is left of whole blocks is a strip on the right and a strip below.
    const uint32_t width = 2 * utile_width(image.texel_bytes), height = 2 * utile_height(image.texel_bytes);
    TexelRect whole{rect.x, rect.y};
    if (image.tiling != Tiling::LinearTile && rect.x % width == 0 && rect.y % height == 0)
        whole = {rect.x, rect.y, rect.width / width * width, rect.height / height * height};
    switch (TiledAddressing(image).run_bytes()) {
    case 8: walk_blocks<8>(bytes, image, whole, stride, copy); break;
    case 16: walk_blocks<16>(bytes, image, whole, stride, copy); break;
    default: walk_blocks<32>(bytes, image, whole, stride, copy);
    }
    for (const TexelRect& strip : {TexelRect{whole.width, 0, rect.width - whole.width, whole.height},
                                   TexelRect{0, whole.height, rect.width, rect.height - whole.height}}) {
        const size_t first = strip.y * stride + strip.x * image.texel_bytes;
        walk_utiles(bytes, image, {rect.x + strip.x, rect.y + strip.y, strip.width, strip.height}, stride,
                    [&](uint8_t* texels, size_t at, size_t count) { copy(texels, first + at, count); });
    }
}

} // namespace

uint32_t TiledImage::offset(uint32_t x, uint32_t y) const {
    return tiling == Tiling::Raster ? y * pitch + x * texel_bytes : TiledAddressing(*this).offset(x, y);
}

void TiledImage::offsets(const uint32_t* __restrict x, const uint32_t* __restrict y, uint32_t* __restrict result,
                         size_t count) const {
    if (tiling == Tiling::Raster) {
        for (size_t i = 0; i < count; ++i)
            result[i] = y[i] * pitch + x[i] * texel_bytes;
        return;
    }
    runtime::vectorized([=, this] {
        const TiledAddressing addressing(*this);
        for (size_t i = 0; i < count; ++i)
            result[i] = addressing.offset(x[i], y[i]);
    });
}

void TiledImage::read(runtime::Memory& memory, const TexelRect& rect, uint8_t* to, size_t stride) const {
    for_each_run<false>(memory, *this, rect, stride,
                        [to](const uint8_t* texels, size_t at, size_t bytes) { std::memcpy(to + at, texels, bytes); });
}

void TiledImage::write(runtime::Memory& memory, const TexelRect& rect, const uint8_t* from, size_t stride) const {
    for_each_run<true>(memory, *this, rect, stride,
                       [from](uint8_t* texels, size_t at, size_t bytes) { std::memcpy(texels, from + at, bytes); });
}

} // namespace tepui::v3d_device

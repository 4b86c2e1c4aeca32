// Carries out loads and stores. A tile goes through a staging copy of its part of the image, in rows, and is converted
// sixteen pixels at a time. Where the tile buffer already holds the image's bytes, its plane takes that copy's place.
#include "broadcom/device/rendering/transfer.h"

#include <bit>
#include <vector>

#include "runtime/coverage.h"
#include "runtime/host_vectors.h"
#include "util/half.h"

namespace tepui::v3d_device {
namespace {

using runtime::batch_lanes;
using runtime::ColorLanes;
using runtime::Format;
using runtime::Numeric;

constexpr std::array<uint8_t, 4> channels_in_order{0, 1, 2, 3}, red_and_blue_swapped{2, 1, 0, 3};

// A tile's part of an image, as rows of texels. It has room for a whole tile, so conversions need not stop at the edge
// of the frame.
class StagedTile {
public:
    StagedTile(const Transfer& transfer, const TileBuffer& tile)
        : image_(transfer.image), scale_(transfer.decimate == cle::DecimateMode::AllSamples ? 2 : 1),
          width_(tile.config().tile_width), height_(tile.area().height), is_flipped_(transfer.flipped_height != 0),
          stride_(size_t{width_} * scale_ * image_.texel_bytes), bytes_(stride_ * scale_ * tile.config().tile_height) {
        const TexelRect& area = tile.area();
        const uint32_t first_row = is_flipped_ ? transfer.flipped_height - area.y - area.height : area.y;
        rect_ = {area.x * scale_, first_row * scale_, area.width * scale_, area.height * scale_};
    }

    unsigned samples() const { return scale_ * scale_; }
    // Of the tile buffer's planes: those of the rows that lie in the frame.
    uint32_t pixels() const { return width_ * height_; }

    void read(runtime::Memory& memory) { image_.read(memory, rect_, bytes_.data(), stride_); }
    void write(runtime::Memory& memory) const { image_.write(memory, rect_, bytes_.data(), stride_); }

    // Both take sixteen pixels of the tile from `first` on, as an array for each word of a texel.
    void get(uint32_t first, unsigned sample, ColorLanes& words) {
        for_each_run(first, sample, [&](auto bytes, auto step, const uint8_t* __restrict texels, unsigned lane) {
            for (unsigned i = 0; i < run; ++i)
                runtime::load_lane<bytes(), batch_lanes>(texels + size_t{i} * step(), words, lane + i);
        });
    }
    void put(uint32_t first, unsigned sample, const ColorLanes& words) {
        for_each_run(first, sample, [&](auto bytes, auto step, uint8_t* __restrict texels, unsigned lane) {
            constexpr unsigned word_bytes = std::min(bytes(), 4U);
            for (unsigned i = 0; i < run; ++i)
                for (unsigned word = 0; word < bytes() / word_bytes; ++word)
                    std::memcpy(texels + size_t{i} * step() + size_t{4} * word, &words[word][lane + i], word_bytes);
        });
    }

private:
    // No tile is narrower.
    static constexpr unsigned run = batch_lanes / 2;

    // The size of a texel and the distance to the next come as constants, so that a run can be one vector.
    template <typename Visit>
    void for_each_run(uint32_t first, unsigned sample, Visit visit) {
        runtime::with_texel_size(image_.texel_bytes, [&](auto bytes) {
            for (unsigned lane = 0; lane < batch_lanes; lane += run) {
                const uint32_t x = (first + lane) & (width_ - 1), y = (first + lane) >> std::countr_zero(width_);
                const uint32_t row = is_flipped_ && y < height_ ? height_ - 1 - y : y;
                uint8_t* texels = &bytes_[(row * scale_ + sample / 2) * stride_ + (x * scale_ + sample % 2) * bytes()];
                if (scale_ == 1)
                    visit(bytes, bytes, texels, lane);
                else
                    visit(bytes, std::integral_constant<unsigned, 2 * bytes()>{}, texels, lane);
            }
        });
    }

    const TiledImage& image_;
    uint32_t scale_, width_, height_;
    bool is_flipped_;
    size_t stride_;
    std::vector<uint8_t> bytes_;
    TexelRect rect_;
};

// Between the texels of an image and those of a colour target.
class ColorConversion {
public:
    ColorConversion(const Transfer& transfer, Format internal)
        : transfer_(transfer), image_(transfer.format), internal_(internal), one_(internal.one()) {
        // Channels that have the same form on both sides are moved as integers, which keeps every NaN as it is.
        if (image_.numeric != internal.numeric || image_.info().bits[0] != internal.info().bits[0] ||
            transfer.decimate == cle::DecimateMode::Mode4x)
            return;
        if (internal.numeric == Numeric::Unorm)
            one_ = 0xff;
        else if (internal.numeric == Numeric::Float && internal.info().bits[0] == 16)
            one_ = float_to_half(1);
        image_.numeric = internal_.numeric = Numeric::Uint;
    }

    bool is_copy() const {
        return image_ == internal_ && transfer_.image_channels == channels_in_order && !transfer_.forces_alpha &&
               transfer_.decimate != cle::DecimateMode::Mode4x;
    }

    void to_tile(ColorLanes& words) const {
        if (is_copy() || convert_bytes(words))
            return;
        ColorLanes decoded, channels;
        runtime::decode_lanes<batch_lanes>(image_, words, decoded);
        if (image_.channels() < 4)
            decoded[3].fill(one_);
        for (unsigned i = 0; i < 4; ++i)
            channels[i] = decoded[transfer_.image_channels[i]];
        if (transfer_.forces_alpha)
            channels[3].fill(one_);
        runtime::encode_lanes<batch_lanes>(internal_, channels, words);
    }

    // Takes one sample or four, and leaves the result in the first.
    void to_image(std::span<ColorLanes> samples) const {
        if (is_copy() || convert_bytes(samples[0]))
            return;
        ColorLanes decoded, channels;
        if (samples.size() > 1)
            runtime::resolve_samples(internal_, samples, decoded);
        else
            runtime::decode_lanes<batch_lanes>(internal_, samples[0], decoded);
        for (unsigned i = 0; i < 4; ++i)
            channels[transfer_.image_channels[i]] = decoded[i];
        runtime::encode_lanes<batch_lanes>(image_, channels, samples[0]);
    }

private:
    // A short way for the formats of windows, BGRA, BGRX and RGBX. Says whether it applies.
    bool convert_bytes(ColorLanes& words) const {
        const bool swaps = transfer_.image_channels == red_and_blue_swapped;
        if (image_ != Format{runtime::Layout::RGBA8, Numeric::Uint} ||
            (!swaps && transfer_.image_channels != channels_in_order))
            return false;
        const uint32_t moved = swaps ? 0x00ff00ff : 0, alpha = transfer_.forces_alpha ? 0xff000000 : 0;
        const uint32_t one = (one_ << 24) & alpha;
        for (uint32_t& word : words[0])
            word = (word & ~moved & ~alpha) | (std::rotl(word, 16) & moved) | one;
        return true;
    }

    const Transfer& transfer_;
    Format image_, internal_;
    uint32_t one_;
};

bool is_plane_itself(const Transfer& transfer, const TileBuffer& tile, const ColorConversion& conversion) {
    return conversion.is_copy() && transfer.image.texel_bytes == 4 && tile.config().samples == 1 &&
           transfer.flipped_height == 0;
}

// Where depth and stencil lie in a texel. The part that a transfer leaves out has no bits.
struct DepthStencilFields {
    explicit DepthStencilFields(const Transfer& transfer) : depth_shift(transfer.format.info().lowest[0]) {
        if ((transfer.buffers >> depth_buffer & 1) != 0)
            depth_bits = uint32_t(low_mask(transfer.format.info().bits[0]) << depth_shift);
        if ((transfer.buffers >> stencil_buffer & 1) != 0)
            stencil_bits = 0xff;
    }

    unsigned depth_shift;
    uint32_t depth_bits = 0, stencil_bits = 0;
};

void extract_field(const uint32_t* __restrict texels, uint32_t* __restrict plane, uint32_t bits, unsigned shift) {
    for (unsigned lane = 0; bits != 0 && lane < batch_lanes; ++lane)
        plane[lane] = (texels[lane] & bits) >> shift;
}

void insert_field(uint32_t* __restrict texels, const uint32_t* __restrict plane, uint32_t bits, unsigned shift) {
    for (unsigned lane = 0; bits != 0 && lane < batch_lanes; ++lane)
        texels[lane] = (texels[lane] & ~bits) | plane[lane] << shift;
}

// Calls visit(first pixel, sample) for each batch of the staged image.
template <typename Visit>
void for_each_batch(const StagedTile& staged, Visit visit) {
    runtime::vectorized([&] {
        for (unsigned sample = 0; sample < staged.samples(); ++sample)
            for (uint32_t first = 0; first < staged.pixels(); first += batch_lanes)
                visit(first, sample);
    });
}

// A load of one sample for each pixel fills the others too.
void repeat_first_sample(const TileBuffer& tile, unsigned buffer) {
    const FrameConfig& config = tile.config();
    for (unsigned word = 0; word < config.words(buffer); ++word)
        for (unsigned sample = 1; sample < config.samples; ++sample)
            std::copy_n(tile.plane(buffer, 0, word), config.tile_width * config.tile_height,
                        tile.plane(buffer, sample, word));
}

void load_color(const Transfer& transfer, runtime::Memory& memory, const TileBuffer& tile, unsigned target) {
    const FrameConfig& config = tile.config();
    const ColorConversion conversion(transfer, config.targets[target]->format);
    if (is_plane_itself(transfer, tile, conversion))
        return transfer.image.read(memory, tile.area(), reinterpret_cast<uint8_t*>(tile.plane(target, 0)),
                                   size_t{4} * config.tile_width);
    StagedTile staged(transfer, tile);
    staged.read(memory);
    const unsigned word_count = config.words(target);
    for_each_batch(staged, [&](uint32_t first, unsigned sample) {
        ColorLanes words;
        staged.get(first, sample, words);
        conversion.to_tile(words);
        for (unsigned word = 0; word < word_count; ++word)
            std::memcpy(tile.plane(target, sample, word) + first, words[word].data(), sizeof words[word]);
    });
}

void store_color(const Transfer& transfer, runtime::Memory& memory, const TileBuffer& tile, unsigned target) {
    const FrameConfig& config = tile.config();
    const ColorConversion conversion(transfer, config.targets[target]->format);
    if (is_plane_itself(transfer, tile, conversion))
        return transfer.image.write(memory, tile.area(), reinterpret_cast<const uint8_t*>(tile.plane(target, 0)),
                                    size_t{4} * config.tile_width);
    StagedTile staged(transfer, tile);
    const unsigned word_count = config.words(target);
    const unsigned averaged = transfer.decimate == cle::DecimateMode::Mode4x ? config.samples : 1;
    std::array<ColorLanes, 4> samples{};
    for_each_batch(staged, [&](uint32_t first, unsigned sample) {
        for (unsigned i = 0; i < averaged; ++i)
            for (unsigned word = 0; word < word_count; ++word)
                std::memcpy(samples[i][word].data(), tile.plane(target, sample + i, word) + first,
                            sizeof samples[i][word]);
        conversion.to_image(std::span(samples).first(averaged));
        staged.put(first, sample, samples[0]);
    });
    staged.write(memory);
}

void load_depth_stencil(const Transfer& transfer, runtime::Memory& memory, const TileBuffer& tile) {
    StagedTile staged(transfer, tile);
    staged.read(memory);
    const DepthStencilFields fields(transfer);
    for_each_batch(staged, [&](uint32_t first, unsigned sample) {
        ColorLanes words;
        staged.get(first, sample, words);
        extract_field(words[0].data(), tile.plane(depth_buffer, sample) + first, fields.depth_bits, fields.depth_shift);
        extract_field(words[0].data(), tile.plane(stencil_buffer, sample) + first, fields.stencil_bits, 0);
    });
}

// Storing one part of a texel that has both keeps the other as it is in memory.
void store_depth_stencil(const Transfer& transfer, runtime::Memory& memory, const TileBuffer& tile) {
    StagedTile staged(transfer, tile);
    const bool merges = transfer.format.layout == runtime::Layout::X8R24 && transfer.buffers != depth_and_stencil;
    if (merges)
        staged.read(memory);
    const DepthStencilFields fields(transfer);
    ColorLanes words{};
    for_each_batch(staged, [&](uint32_t first, unsigned sample) {
        if (merges)
            staged.get(first, sample, words);
        insert_field(words[0].data(), tile.plane(depth_buffer, sample) + first, fields.depth_bits, fields.depth_shift);
        insert_field(words[0].data(), tile.plane(stencil_buffer, sample) + first, fields.stencil_bits, 0);
        staged.put(first, sample, words);
    });
    staged.write(memory);
}

} // namespace

void Transfer::load(runtime::Memory& memory, const TileBuffer& tile) const {
    if ((buffers & color_buffers) != 0)
        load_color(*this, memory, tile, std::countr_zero(buffers));
    else if (buffers != 0)
        load_depth_stencil(*this, memory, tile);
    if (decimate == cle::DecimateMode::Sample0)
        for_each_bit(buffers, [&](unsigned buffer) { repeat_first_sample(tile, buffer); });
}

void Transfer::store(runtime::Memory& memory, const TileBuffer& tile) const {
    if ((buffers & color_buffers) != 0)
        store_color(*this, memory, tile, std::countr_zero(buffers));
    else if (buffers != 0)
        store_depth_stencil(*this, memory, tile);
}

} // namespace tepui::v3d_device

// The on-chip memory that a tile is drawn in. Each word of each sample of each buffer has a plane of its own, which
// holds the tile's pixels row by row, so that sixteen pixels of a row, or two of a quad, are one move on the host.
#pragma once

#include <algorithm>
#include <cstring>

#include "broadcom/device/rendering/frame_config.h"
#include "broadcom/device/texture/tiling.h"

namespace tepui::v3d_device {

class TileBuffer {
public:
    // How many words of memory one needs.
    static size_t size(const FrameConfig& config) { return first_planes(config).back() * plane_words(config); }

    // The caller owns the memory. Tile (column, row) must have a pixel in the frame.
    TileBuffer(const FrameConfig& config, uint32_t* memory, uint32_t column, uint32_t row)
        : config_(config), memory_(memory), first_planes_(first_planes(config)), width_(config.tile_width),
          samples_(config.samples),
          plane_words_(plane_words(config)), area_{column * config.tile_width, row * config.tile_height} {
        area_.width = std::min(config.tile_width, config.width - area_.x);
        area_.height = std::min(config.tile_height, config.height - area_.y);
    }

    const FrameConfig& config() const { return config_; }
    // The tile's pixels that lie in the frame.
    const TexelRect& area() const { return area_; }
    bool is_whole() const { return area_.width == config_.tile_width && area_.height == config_.tile_height; }

    uint32_t* plane(unsigned buffer, unsigned sample, unsigned word = 0) const {
        return memory_ + (first_planes_[buffer] + word * samples_ + sample) * plane_words_;
    }
    // Of a pixel of the frame, in any plane.
    uint32_t index_of(int32_t x, int32_t y) const { return (y - area_.y) * width_ + (x - area_.x); }

    // `first` points to the quad's first pixel in a plane.
    runtime::QuadWords read_quad(const uint32_t* first) const {
        const uint32_t* next_row = first + width_;
        return std::bit_cast<runtime::QuadWords>(std::array{read_pair(first), read_pair(next_row)});
    }
    void write_quad(uint32_t* first, const runtime::QuadWords& words) const {
        uint32_t* next_row = first + width_;
        std::memcpy(first, words.data(), 8);
        std::memcpy(next_row, &words[2], 8);
    }

    void fill(unsigned buffer, const runtime::Texel& words) const {
        for (unsigned word = 0; word < config_.words(buffer); ++word)
            std::fill_n(plane(buffer, 0, word), samples_ * plane_words_, words[word]);
    }

private:
    static uint64_t read_pair(const uint32_t* first) {
        uint64_t pair = 0;
        std::memcpy(&pair, first, sizeof pair);
        return pair;
    }

    using FirstPlanes = std::array<size_t, buffer_count + 1>;

    static size_t plane_words(const FrameConfig& config) { return size_t{config.tile_width} * config.tile_height; }
    static FirstPlanes first_planes(const FrameConfig& config) {
        FirstPlanes first{};
        for (unsigned buffer = 0; buffer < buffer_count; ++buffer)
            first[buffer + 1] = first[buffer] + config.words(buffer) * config.samples;
        return first;
    }

    const FrameConfig& config_;
    uint32_t* memory_;
    FirstPlanes first_planes_;
    // Copies, in a type that no store to a plane can be taken to change.
    size_t width_, samples_, plane_words_;
    TexelRect area_;
};

} // namespace tepui::v3d_device

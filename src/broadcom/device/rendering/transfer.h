// A load or a store: a copy between the tile buffer and an image in memory, with its conversion.
#pragma once

#include <array>
#include <cstdint>

#include "broadcom/device/rendering/tile_buffer.h"

namespace tepui::v3d_device {

struct Transfer {
    // Both check the packet against the configuration.
    static Transfer of_load(const FrameConfig& config, const cle::Packet& packet);
    static Transfer of_store(const FrameConfig& config, const cle::Packet& packet);

    void load(runtime::Memory& memory, const TileBuffer& tile) const;
    void store(runtime::Memory& memory, const TileBuffer& tile) const;

    // Of the packet, for the message of a fault.
    const char* title = "";
    uint32_t packet_address = 0;

    // One colour target, or depth, stencil or both; or none, for a store that only ends a tile.
    BufferSet buffers = 0;
    bool clears = false; // after a store

    TiledImage image;
    runtime::Format format;
    // AllSamples keeps each pixel as a square of four texels. Otherwise a load repeats its texel in all samples.
    cle::DecimateMode decimate = cle::DecimateMode::Sample0;
    // If not 0, the image has this many rows, and they are in reverse order.
    uint32_t flipped_height = 0;
    // For each channel of the tile buffer, that of the image.
    std::array<uint8_t, 4> image_channels{0, 1, 2, 3};
    bool forces_alpha = false;
};

} // namespace tepui::v3d_device

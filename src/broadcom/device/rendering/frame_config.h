// What the "Tile Rendering Mode Cfg" packets at the start of a rendering list say about the tile buffer. 4.2 and 7.1
// spread the same facts over different packets; after this file nothing tells them apart.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "broadcom/device/packets/control_list.h"
#include "runtime/blend.h"
#include "runtime/depth_stencil.h"

namespace tepui::v3d_device {

// The tile buffer's parts are numbered: first the colour targets, then these two.
inline constexpr unsigned max_render_targets = 8;
inline constexpr unsigned depth_buffer = max_render_targets, stencil_buffer = depth_buffer + 1;
inline constexpr unsigned buffer_count = stencil_buffer + 1;

// A bit for each.
using BufferSet = uint16_t;
inline constexpr BufferSet color_buffers = (1U << max_render_targets) - 1;
inline constexpr BufferSet depth_and_stencil = 1U << depth_buffer | 1U << stencil_buffer;
inline constexpr BufferSet all_buffers = color_buffers | depth_and_stencil;

struct FrameConfig {
    uint32_t width = 0, height = 0; // in pixels
    uint32_t tile_width = 0, tile_height = 0;
    unsigned samples = 1;
    // Tiles take turns in two halves of the tile buffer, each of which must be cleared.
    bool double_buffered = false;
    // Depth and stencil are clear at the start of each tile, with no packet to ask for it.
    bool clears_depth_stencil = false;
    bool allows_early_z = false;

    // Each target's internal format and clamping, for those that are in use.
    std::array<std::optional<runtime::ColorWrite>, max_render_targets> targets;
    runtime::DepthFormat depth_format = runtime::DepthFormat::Float32;
    // 4.2 counts a depth offset's units in steps of 24 bits, even when the depth has 16.
    float steps_per_offset_unit = 1;
    // As the words that the tile buffer holds.
    std::array<runtime::Texel, buffer_count> clear_values{};

    // Of one sample in that buffer; 0 for a target that is not in use.
    unsigned words(unsigned buffer) const {
        return buffer >= depth_buffer ? 1 : targets[buffer] ? targets[buffer]->format.bytes() / 4 : 0;
    }
};

class FrameConfigReader {
public:
    // Says whether the packet was a mode configuration.
    bool take(const cle::Packet& packet);
    // A fault until the last of those packets has come.
    const FrameConfig& config() const;

private:
    void take_common(const cle::Packet& packet);
    void take_colors(const cle::TileRenderingModeCfgColor& colors);
    void take_target(const cle::TileRenderingModeCfgRenderTargetPart1& target);
    void set_clear_bytes(uint32_t target, unsigned first, unsigned count, uint64_t bytes);
    void finish(const cle::TileRenderingModeCfgZsClearValues& values);

    FrameConfig config_;
    std::optional<cle::TileRenderingModeCfgCommon> common_;
    bool is_complete_ = false;
};

} // namespace tepui::v3d_device

// Reads a rendering list into a plan of its tiles, which can then be run on any number of threads.
//
// The hardware clears its one tile buffer at the end of a tile, for the next. That is the only thing which links two
// tiles, and it does not depend on pixels, so the plan records for each tile which buffers it finds clear.
#pragma once

#include <deque>
#include <vector>

#include "broadcom/device/rendering/tile_program.h"

namespace tepui::v3d_device {

struct PlannedTile {
    const TileProgram* program = nullptr;
    uint16_t column = 0, row = 0;
    // The others hold what some earlier tile left, unless they are loaded.
    BufferSet clear_buffers = 0;
    // Of its list of primitives, or 0 if there are none to draw.
    uint32_t list_address = 0;
};

struct FramePlan {
    FrameConfig config;
    std::deque<TileProgram> programs;
    // In the list's order. Those that touch no memory are left out.
    std::vector<PlannedTile> tiles;
};

FramePlan read_rendering_list(Gpu& gpu, const ControlList& list);

} // namespace tepui::v3d_device

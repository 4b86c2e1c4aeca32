// Cuts a draw into batches of primitives, and lists the vertices that a batch needs. A batch is known by its place in
// the draw alone, so batches can be assembled in any order, and again.
#pragma once

#include <cstdint>
#include <vector>

#include "broadcom/device/binning/draw.h"

namespace tepui::v3d_device {

struct DrawPosition {
    uint32_t instance = 0;
    // The part of the draw between two restarts. Its length is 0 until it has been measured.
    uint32_t strip_start = 0, strip_length = 0;
    uint32_t primitive_in_strip = 0;
    uint32_t primitive_id = 0;

    bool is_at_end(const Draw& draw) const { return instance >= draw.call.instances; }
};

struct InputVertex {
    uint32_t index = 0; // with the base vertex
    uint32_t instance = 0; // without the base instance
};

struct AssembledBatch {
    // Each of them once, however many primitives share it.
    std::vector<InputVertex> vertices;
    std::vector<runtime::Primitive> primitives;
};

// Where the batch after the one at `start` starts.
DrawPosition skip_batch(const Draw& draw, DrawPosition start);
AssembledBatch assemble_batch(const Draw& draw, DrawPosition start);

} // namespace tepui::v3d_device

// The unit of the binner's work: a part of one draw, taken from its indices to primitives that are ready to render.
#pragma once

#include <memory>
#include <vector>

#include "broadcom/device/binning/clipping.h"

namespace tepui::v3d_device {

struct BatchGeometry {
    ScreenVertices vertices;
    std::vector<ScreenPrimitive> primitives;
    std::vector<TileBox> boxes; // one for each primitive

    size_t bytes() const;
};

struct Batch {
    std::shared_ptr<Draw> draw;
    DrawPosition start;
    // Empty if it has been dropped to save memory.
    BatchGeometry geometry;
};

struct BatchResult {
    BatchGeometry geometry;
    // Before clipping and culling.
    uint32_t primitives_generated = 0;
    // The binning shaders' output, if transform feedback is on.
    ShadedBatch captured;
};

// Changes nothing but the counters, and what the shaders themselves write.
BatchResult run_batch(const ShadingContext& context, const TileGrid& grid, const Batch& batch);

} // namespace tepui::v3d_device

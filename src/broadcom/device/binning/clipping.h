// Decides, from the binning shaders' output alone, what is left of each primitive and which tiles it may touch.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "broadcom/device/binning/bins.h"
#include "broadcom/device/binning/shading.h"

namespace tepui::v3d_device {

// Inclusive.
struct TileBox {
    uint16_t first_column = 0, last_column = 0, first_row = 0, last_row = 0;
    uint16_t layer = 0;

    // With one branch, since the answer is hard to predict.
    bool contains(uint32_t tile_layer, uint32_t column, uint32_t row) const {
        return (tile_layer == layer) & (column >= first_column) & (column <= last_column) & (row >= first_row) &
               (row <= last_row);
    }
};

// A vertex that the clipper made. Its varyings do not exist yet, so it only says how to mix them.
struct CutVertex {
    ScreenVertex position;
    std::array<uint32_t, 3> sources{};
    std::array<double, 3> perspective_weights{}, linear_weights{};
};

struct ClippedBatch {
    // Their vertices are the shaded batch's. Numbers past its last stand for the cuts.
    std::vector<ScreenPrimitive> primitives;
    std::vector<TileBox> boxes;
    std::vector<CutVertex> cuts;
};

ClippedBatch clip_batch(const Model& model, const TileGrid& grid, const Draw& draw, const ShadedBatch& shaded);

} // namespace tepui::v3d_device

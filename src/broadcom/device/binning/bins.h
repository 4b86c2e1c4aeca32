// The tile lists that a binning list leaves for its rendering list. Only the GPU reads them, so they are kept on the
// host, and the job's tile allocation memory just gives each one its address.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "broadcom/device/binning/draw_state.h"
#include "broadcom/device/binning/screen_geometry.h"
#include "runtime/counters.h"

namespace tepui::v3d_device {

class Gpu;
struct Batch;

// The frame as the binning list configured it. It has no layers if there was no binning list.
struct TileGrid {
    uint32_t width = 0, height = 0; // in pixels
    uint32_t tile_width = 0, tile_height = 0;
    uint32_t columns = 0, rows = 0, layers = 0;
    // A tile's list starts at first_list + list_bytes * ((layer * rows + row) * columns + column).
    uint32_t first_list = 0, list_bytes = 0;
};

// Width and height on 4.2, where neither list states them.
std::array<uint32_t, 2> implied_tile_size(uint32_t render_targets, cle::InternalBpp largest_bpp, bool multisampled,
                                          bool double_buffered);

// Consecutive primitives of one draw whose bounding boxes touch a tile. The state lives as long as the job, at one
// address for the whole draw. The rest lives until the visitor returns.
struct TileRun {
    const DrawState& state;
    const ScreenVertices& vertices;
    std::span<const ScreenPrimitive> primitives;
};

class Bins {
public:
    Bins();
    ~Bins();
    void clear();

    const TileGrid& grid() const { return grid_; }
    // Those that have left any primitive, in order.
    std::span<const DrawState* const> draws() const { return draws_; }
    // Both take the address of a tile's list; any other is a fault. Several threads may call them at once.
    bool is_empty(uint32_t list_address) const;
    // In a frame too large to keep, this runs the vertex shaders again, and adds what that costs to `counters`.
    void read(uint32_t list_address, runtime::Counters& counters,
              const std::function<void(const TileRun&)>& visit) const;

    // For the binner.
    void start(Gpu& gpu, const TileGrid& grid);
    void add(std::unique_ptr<Batch> batch);

    // The bytes of shaded geometry that a frame may keep.
    size_t geometry_budget = size_t{512} << 20;

private:
    // A batch's primitives fall into 64 groups of consecutive ones. `groups` has a bit for each that touches the tile.
    struct Entry {
        uint32_t batch;
        uint32_t group_size;
        uint64_t groups;
    };
    uint32_t tile_at(uint32_t list_address) const;

    Gpu* gpu_ = nullptr;
    TileGrid grid_;
    size_t bytes_ = 0;
    std::vector<const DrawState*> draws_;
    std::vector<std::unique_ptr<Batch>> batches_;
    std::vector<std::vector<Entry>> lists_;
};

} // namespace tepui::v3d_device

// What a rendering list does with one tile: its packets from the tile's coordinates to the end-of-tile marker. A
// generic tile list is decoded to this once, and then serves every tile of its supertiles.
#pragma once

#include <optional>
#include <vector>

#include "broadcom/device/rendering/transfer.h"

namespace tepui::v3d_device {

struct TileProgram {
    std::vector<Transfer> loads;
    // It branches to the tile's list of primitives.
    bool draws = false;
    // Only those that write memory.
    std::vector<Transfer> stores;

    BufferSet loaded = 0, stored = 0;
    // After the stores, for the next tile.
    BufferSet cleared = 0;
};

// Checks the order of a tile's packets: loads, the end of loads, primitives, at least one store, clears, the marker.
class TileProgramReader {
public:
    bool is_in_tile() const { return phase_ != Phase::BetweenTiles; }
    void begin();
    // Takes any packet after the coordinates, and gives the program at the marker.
    std::optional<TileProgram> take(const FrameConfig& config, const cle::Packet& packet);

private:
    enum class Phase : uint8_t { BetweenTiles, Loading, Drawing, Storing };

    void expect(Phase phase, const char* place) const;
    void take_store(const Transfer& store);

    Phase phase_ = Phase::BetweenTiles;
    TileProgram program_;
};

} // namespace tepui::v3d_device

// A tile has no packet that depends on its place, so reading its packets is apart from running them.
#include "broadcom/device/rendering/tile_program.h"

#include <utility>

#include "util/error.h"

namespace tepui::v3d_device {

void TileProgramReader::begin() {
    expect(Phase::BetweenTiles, "after the marker that ends the tile before");
    phase_ = Phase::Loading;
}

void TileProgramReader::expect(Phase phase, const char* place) const {
    if (phase_ != phase)
        fail(ErrorKind::Fault, "it must come {}", place);
}

void TileProgramReader::take_store(const Transfer& store) {
    if (phase_ != Phase::Storing)
        expect(Phase::Drawing, "in a tile, after the end of its loads");
    phase_ = Phase::Storing;
    if ((store.buffers & program_.cleared) != 0)
        fail(ErrorKind::Fault, "the simulator does not model a store of what the same tile has cleared");
    if (store.buffers != 0)
        program_.stores.push_back(store);
    program_.stored |= store.buffers;
    program_.cleared |= store.clears ? store.buffers : 0;
}

std::optional<TileProgram> TileProgramReader::take(const FrameConfig& config, const cle::Packet& packet) {
    constexpr const char* before_end_of_loads = "after a tile's coordinates, and before the end of its loads";
    constexpr const char* after_store = "in a tile, after a store, if only one of no buffer";
    switch (packet.kind) {
    case cle::PacketKind::LoadTileBufferGeneral:
        expect(Phase::Loading, before_end_of_loads);
        program_.loaded |= program_.loads.emplace_back(Transfer::of_load(config, packet)).buffers;
        break;
    case cle::PacketKind::EndOfLoads:
        expect(Phase::Loading, before_end_of_loads);
        phase_ = Phase::Drawing;
        break;
    // These set up the decoding of the tile's list, which is kept decoded.
    case cle::PacketKind::PrimListFormat:
    case cle::PacketKind::SetInstanceid: break;
    case cle::PacketKind::BranchToImplicitTileList:
        expect(Phase::Drawing, "between the end of a tile's loads and its stores");
        if (std::exchange(program_.draws, true) || packet.as<cle::BranchToImplicitTileList>().tile_list_set_number != 0)
            fail(ErrorKind::Fault, "the simulator does not model a second set of tile lists");
        break;
    case cle::PacketKind::StoreTileBufferGeneral: take_store(Transfer::of_store(config, packet)); break;
    case cle::PacketKind::ClearTileBuffers: {
        expect(Phase::Storing, after_store);
        const auto clear = packet.as<cle::ClearTileBuffers>();
        program_.cleared |= clear.clear_all_render_targets ? color_buffers : 0;
        program_.cleared |= clear.clear_z_stencil_buffer ? depth_and_stencil : 0;
        break;
    }
    case cle::PacketKind::ClearRenderTargets:
        expect(Phase::Storing, after_store);
        program_.cleared |= color_buffers;
        break;
    case cle::PacketKind::EndOfTileMarker:
        expect(Phase::Storing, after_store);
        phase_ = Phase::BetweenTiles;
        return std::exchange(program_, {});
    default: packet.reject();
    }
    return std::nullopt;
}

} // namespace tepui::v3d_device

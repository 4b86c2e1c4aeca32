// The frame-level packets: the mode configuration, supertiles, and where the tile lists are.
#include "broadcom/device/rendering/rendering_list.h"

#include "broadcom/device/binning/bins.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

// A short list can name any number of tiles. This is 256 layers of the largest frame in tiles of 16 by 16.
constexpr uint64_t max_tiles_in_frame = uint64_t{1} << 24;
// So many stores must pass between a change of the internal types and the first fragment thread (GFXH-1742).
constexpr uint64_t tiles_before_drawing = 2;

class RenderingListReader {
public:
    explicit RenderingListReader(Gpu& gpu) : gpu_(gpu) {}

    FramePlan read(const ControlList& list) {
        walk(list, [this](const cle::Packet& packet) { take(packet); });
        if (!has_ended_)
            fail(ErrorKind::Fault, "the rendering list has no End of rendering, so its job would never finish");
        plan_.config = modes_.config();
        return std::move(plan_);
    }

private:
    void walk(const ControlList& list, const std::function<void(const cle::Packet&)>& visit) {
        cle::walk(gpu_.model.version, gpu_.memory, cle::ListKind::Rendering, list, visit);
    }

    void take(const cle::Packet& packet) {
        if (has_ended_)
            fail(ErrorKind::Fault, "it comes after the End of rendering");
        if (modes_.take(packet))
            return;
        if (tile_.is_in_tile() || !take_frame_packet(packet)) {
            if (std::optional<TileProgram> program = tile_.take(modes_.config(), packet))
                add_tile(plan_.programs.emplace_back(std::move(*program)), coordinates_.tile_column_number,
                         coordinates_.tile_row_number);
        }
    }

    bool take_frame_packet(const cle::Packet& packet) {
        switch (packet.kind) {
        case cle::PacketKind::TileListInitialBlockSize:
            list_bytes_ = 64U << packet.as<cle::TileListInitialBlockSize>().size_of_first_block_in_chained_tile_lists;
            break;
        case cle::PacketKind::MulticoreRenderingTileListSetBase: {
            const auto base = packet.as<cle::MulticoreRenderingTileListSetBase>();
            if (base.tile_list_set_number != 0)
                fail(ErrorKind::Fault, "the simulator does not model a second set of tile lists");
            first_list_ = base.address;
            break;
        }
        case cle::PacketKind::MulticoreRenderingSupertileCfg:
            supertiles_ = packet.as<cle::MulticoreRenderingSupertileCfg>();
            if (supertiles_.multicore_enable || supertiles_.number_of_bin_tile_lists != 1)
                fail(ErrorKind::Fault, "the simulator does not model several cores");
            break;
        case cle::PacketKind::TileCoordinates:
            coordinates_ = packet.as<cle::TileCoordinates>();
            tile_.begin();
            break;
        case cle::PacketKind::StartAddressOfGenericTileList: {
            const auto list = packet.as<cle::StartAddressOfGenericTileList>();
            read_generic_list({list.start, list.end});
            break;
        }
        case cle::PacketKind::SupertileCoordinates: add_supertile(packet.as<cle::SupertileCoordinates>()); break;
        // There is no cache of vertex attributes.
        case cle::PacketKind::FlushVcdCache: break;
        case cle::PacketKind::EndOfRendering: has_ended_ = true; break;
        default: return false;
        }
        return true;
    }

    void read_generic_list(const ControlList& list) {
        generic_programs_.clear();
        walk(list, [this](const cle::Packet& packet) {
            if (packet.kind == cle::PacketKind::TileCoordinatesImplicit)
                tile_.begin();
            else if (std::optional<TileProgram> program = tile_.take(modes_.config(), packet))
                generic_programs_.push_back(&plan_.programs.emplace_back(std::move(*program)));
        });
        if (tile_.is_in_tile() || generic_programs_.empty())
            fail(ErrorKind::Fault, "the generic tile list does not end with an End of Tile Marker");
    }

    // The last supertiles of a row or column may reach past the frame.
    void add_supertile(const cle::SupertileCoordinates& supertile) {
        const uint32_t width = supertiles_.supertile_width_in_tiles, height = supertiles_.supertile_height_in_tiles;
        if (width == 0 || generic_programs_.empty())
            fail(ErrorKind::Fault, "it must come after the supertiles' configuration and a generic tile list");
        const uint32_t first_column = supertile.column_number_in_supertiles * width;
        const uint32_t first_row = supertile.row_number_in_supertiles * height;
        const uint32_t end_column = std::min(first_column + width, supertiles_.total_frame_width_in_tiles);
        const uint32_t end_row = std::min(first_row + height, supertiles_.total_frame_height_in_tiles);
        for (uint32_t row = first_row; row < end_row; ++row)
            for (uint32_t column = first_column; column < end_column; ++column)
                for (const TileProgram* program : generic_programs_)
                    add_tile(*program, column, row);
    }

    void add_tile(const TileProgram& program, uint32_t column, uint32_t row) {
        const FrameConfig& config = modes_.config();
        if (tile_count_ == max_tiles_in_frame)
            fail(ErrorKind::Fault, "the frame has more than {} tiles", max_tiles_in_frame);
        const uint32_t list = program.draws ? primitives_of(column, row) : 0;
        BufferSet& clear = clear_buffers_[config.double_buffered ? tile_count_ % 2 : 0];
        clear |= config.clears_depth_stencil ? depth_and_stencil : 0;
        const bool is_in_frame = column * config.tile_width < config.width && row * config.tile_height < config.height;
        if (is_in_frame && (list != 0 || (program.loaded | program.stored) != 0))
            plan_.tiles.push_back({&program, uint16_t(column), uint16_t(row), clear, list});
        clear = (clear & ~(list != 0 ? all_buffers : program.loaded)) | program.cleared;
        ++tile_count_;
    }

    // The address of the tile's list, or 0 if that is empty.
    uint32_t primitives_of(uint32_t column, uint32_t row) {
        if (list_bytes_ == 0 || first_list_ == 0)
            fail(ErrorKind::Fault, "a tile branches to its list before the lists' base and block size are set");
        const uint32_t address = first_list_ + list_bytes_ * (row * supertiles_.total_frame_width_in_tiles + column);
        if (gpu_.bins().is_empty(address))
            return 0;
        const TileGrid& grid = gpu_.bins().grid();
        const FrameConfig& config = modes_.config();
        if (grid.tile_width != config.tile_width || grid.tile_height != config.tile_height)
            fail(ErrorKind::Fault, "tiles of {}x{} pixels are rendered from lists that were binned for {}x{}",
                 config.tile_width, config.tile_height, grid.tile_width, grid.tile_height);
        if (gpu_.model.version == 42 && tile_count_ < tiles_before_drawing)
            fail(ErrorKind::Fault,
                 "primitives are drawn before {} tiles have been stored since the mode "
                 "configuration (GFXH-1742)",
                 tiles_before_drawing);
        return address;
    }

    Gpu& gpu_;
    FramePlan plan_;
    FrameConfigReader modes_;
    TileProgramReader tile_;
    cle::TileCoordinates coordinates_;
    cle::MulticoreRenderingSupertileCfg supertiles_;
    std::vector<const TileProgram*> generic_programs_;
    uint32_t first_list_ = 0, list_bytes_ = 0;
    // For each half of the tile buffer.
    std::array<BufferSet, 2> clear_buffers_{};
    uint64_t tile_count_ = 0;
    bool has_ended_ = false;
};

} // namespace

FramePlan read_rendering_list(Gpu& gpu, const ControlList& list) {
    return RenderingListReader(gpu).read(list);
}

} // namespace tepui::v3d_device

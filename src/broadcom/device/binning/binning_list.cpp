// Runs a binning list. It configures the frame, starts binning, sets state and draws, and ends with a flush, which
// closes the tile lists. Every list starts from the same state, since a GPU may have run anyone's job before it.
#include "broadcom/device/binning/draw_calls.h"
#include "broadcom/device/binning/draw_queue.h"
#include "broadcom/device/binning/list_state.h"
#include "util/bits.h"

namespace tepui::v3d_device {
namespace {

constexpr uint32_t tile_state_bytes = 256;

TileGrid tile_grid_of(const Model& model, const cle::TileBinningModeCfg& config, uint32_t layers, const ClJob& job) {
    const auto [tile_width, tile_height] =
        model.version == 42
            ? implied_tile_size(config.number_of_render_targets, config.maximum_bpp_of_all_render_targets,
                                config.multisample_mode_4x, config.double_buffer_in_non_ms_mode)
            : std::array{8U << config.log2_tile_width, 8U << config.log2_tile_height};
    if (tile_width != tile_height && tile_width != 2 * tile_height)
        fail(ErrorKind::Fault, "a tile cannot be {} by {} pixels", tile_width, tile_height);
    return {.width = config.width_in_pixels,
            .height = config.height_in_pixels,
            .tile_width = tile_width,
            .tile_height = tile_height,
            .columns = divide_up(config.width_in_pixels, tile_width),
            .rows = divide_up(config.height_in_pixels, tile_height),
            .layers = layers,
            .first_list = job.tile_alloc_address,
            .list_bytes = 64U << config.tile_allocation_initial_block_size};
}

// The hardware would write both arrays.
void check_tile_memory(runtime::Memory& memory, const TileGrid& grid, const ClJob& job) {
    const uint64_t tiles = uint64_t{grid.layers} * grid.rows * grid.columns;
    if (tiles * grid.list_bytes > job.tile_alloc_size || !memory.find(job.tile_alloc_address, job.tile_alloc_size))
        fail(ErrorKind::Fault, "the tile allocation memory at 0x{:08x} cannot hold {} lists of {} bytes",
             job.tile_alloc_address, tiles, grid.list_bytes);
    if (!memory.find(job.tile_state_address, tiles * tile_state_bytes))
        fail(ErrorKind::Fault, "the tile state array at 0x{:08x} cannot hold {} tiles", job.tile_state_address, tiles);
}

class BinningList {
public:
    BinningList(Gpu& gpu, const ClJob& job)
        : gpu_(gpu), job_(job), feedback_(gpu.memory), queue_(gpu, feedback_),
          calls_(gpu.memory, [this](const cle::Packet& packet, const DrawCall& call) { draw(packet, call); }) {}

    void run() {
        cle::walk(gpu_.model.version, gpu_.memory, cle::ListKind::Binning, job_.binning,
                  [this](const cle::Packet& packet) { execute(packet); });
        if (phase_ != Phase::Flushed)
            fail(ErrorKind::Fault, "the binning list ends at 0x{:08x} without \"Flush\", so its job would never finish",
                 job_.binning.end);
    }

private:
    enum class Phase : uint8_t { Unconfigured, Configured, Binning, Flushed };

    void require(Phase phase) const {
        constexpr const char* places[] = {"before \"Tile Binning Mode Cfg\"",
                                          "between \"Tile Binning Mode Cfg\" and \"Start Tile Binning\"",
                                          "between \"Start Tile Binning\" and \"Flush\"", "after \"Flush\""};
        if (phase_ != phase)
            fail(ErrorKind::Fault, "the packet belongs {}, not {}", places[unsigned(phase)], places[unsigned(phase_)]);
    }

    void step(Phase from, Phase to) {
        require(from);
        phase_ = to;
    }

    void execute(const cle::Packet& packet) {
        if (!set_draw_state(packet, next_.state) && !set_viewport_state(packet, next_.viewport) &&
            !calls_.read(packet) && !control_frame(packet) && !set_shaders(packet) && !control_feedback(packet))
            packet.reject();
    }

    bool control_frame(const cle::Packet& packet) {
        switch (packet.kind) {
        case cle::PacketKind::NumberOfLayers:
            require(Phase::Unconfigured);
            layers_ = packet.as<cle::NumberOfLayers>().number_of_layers;
            break;
        case cle::PacketKind::TileBinningModeCfg: {
            step(Phase::Unconfigured, Phase::Configured);
            const TileGrid grid = tile_grid_of(gpu_.model, packet.as<cle::TileBinningModeCfg>(), layers_, job_);
            check_tile_memory(gpu_.memory, grid, job_);
            gpu_.bins().start(gpu_, grid);
            break;
        }
        case cle::PacketKind::StartTileBinning: step(Phase::Configured, Phase::Binning); break;
        case cle::PacketKind::Flush:
            step(Phase::Binning, Phase::Flushed);
            queue_.finish();
            feedback_.check_finished();
            break;
        // Attributes are always read from memory: there is no cache to flush.
        case cle::PacketKind::FlushVcdCache: break;
        default: return false;
        }
        return true;
    }

    bool set_shaders(const cle::Packet& packet) {
        const auto load = [&](const auto& state, bool has_geometry_shader) {
            next_.pipeline = std::make_shared<Pipeline>(
                load_pipeline(gpu_, state.address, state.number_of_attribute_arrays, has_geometry_shader));
            next_.state.shaders = next_.pipeline->record;
        };
        switch (packet.kind) {
        case cle::PacketKind::GlShaderState: load(packet.as<cle::GlShaderState>(), false); break;
        case cle::PacketKind::GlShaderStateIncludingGs: load(packet.as<cle::GlShaderStateIncludingGs>(), true); break;
        case cle::PacketKind::VcmCacheSize: vertex_cache_ = packet.as<cle::VcmCacheSize>(); break;
        default: return false;
        }
        return true;
    }

    bool control_feedback(const cle::Packet& packet) {
        switch (packet.kind) {
        case cle::PacketKind::TransformFeedbackSpecs: feedback_.set_specs(packet); break;
        case cle::PacketKind::TransformFeedbackBuffer:
            feedback_.set_buffer(packet.as<cle::TransformFeedbackBuffer>());
            break;
        case cle::PacketKind::TransformFeedbackFlushAndCount: feedback_.flush(); break;
        case cle::PacketKind::PrimitiveCountsFeedback:
            queue_.finish();
            feedback_.store_counts(packet.as<cle::PrimitiveCountsFeedback>());
            break;
        // What a draw captures is in memory before the next packet is read.
        case cle::PacketKind::FlushTransformFeedbackData:
        case cle::PacketKind::WaitForTransformFeedback: break;
        default: return false;
        }
        return true;
    }

    void draw(const cle::Packet& packet, const DrawCall& call) {
        require(Phase::Binning);
        if (!next_.pipeline)
            fail(ErrorKind::Fault, "no \"GL Shader State\" comes before the draw");
        check_vpm_use(gpu_.model, *next_.pipeline, vertex_cache_);
        const auto draw = std::make_shared<Draw>(next_);
        draw->packet_title = packet.title();
        draw->state.draw_address = packet.address;
        draw->call = call;
        feedback_.attach_to(*draw);
        queue_.add(draw);
    }

    Gpu& gpu_;
    const ClJob& job_;
    TransformFeedback feedback_;
    DrawQueue queue_;
    DrawCallReader calls_;
    Phase phase_ = Phase::Unconfigured;
    uint32_t layers_ = 1;
    cle::VcmCacheSize vertex_cache_;
    // The state that the next draw takes.
    Draw next_;
};

} // namespace

void run_binning(Gpu& gpu, const ClJob& job) {
    try {
        BinningList(gpu, job).run();
    } catch (const DrawFailure& failure) {
        throw failure.error;
    }
}

} // namespace tepui::v3d_device

// Runs a frame's tiles on the host's cores, with the same bytes for any number of them.
//
// Tiles go in waves, each in a tile buffer of its own. All of a wave is loaded and drawn before any of it is stored, so
// even a frame that samples its own render target, or copies an image onto itself, does not depend on which tile is
// first. Only shaders that write memory need more: their frame is drawn on one thread, in the list's order.
#include <algorithm>
#include <set>

#include "broadcom/device/rendering/fragment_stage.h"
#include "broadcom/device/rendering/rendering_list.h"
#include "broadcom/device/texture/records.h"
#include "runtime/host_vectors.h"
#include "runtime/worker_pool.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

// Enough to keep many cores busy, and few enough to stay in the host's caches.
constexpr size_t max_tiles_in_wave = 160;

// Puts where it happened before the message of a fault.
template <typename Work, typename Describe>
void with_fault_place(Work work, Describe describe) {
    try {
        work();
    } catch (const Error& error) {
        fail(error.kind(), "{}: {}", describe(), error.what());
    }
}

std::string describe_fragment_stage(const DrawState& draw) {
    return fmt::format("fragment stage of the draw at 0x{:x}", draw.draw_address);
}

class FrameRenderer {
public:
    FrameRenderer(Gpu& gpu, const FramePlan& plan)
        : gpu_(gpu), plan_(plan), records_(gpu), counters_(gpu.workers(), gpu.counters), stages_(gpu.workers()) {
        for (const DrawState* draw : gpu.bins().draws()) {
            with_fault_place([&] { states_.emplace_back(plan.config, gpu.programs(), *draw); },
                             [&] { return describe_fragment_stage(*draw); });
            drawn_buffers_ |= states_.back().buffers();
            drawing_workers_ = std::min(drawing_workers_, states_.back().shader.max_workers(gpu.model.qpus()));
        }
    }

    void run() {
        for (std::span<const PlannedTile> rest = plan_.tiles; !rest.empty();) {
            const size_t count = size_of_wave(rest);
            run_wave(rest.first(count));
            rest = rest.subspan(count);
        }
    }

private:
    // A wave ends where one tile may need what an earlier one stored: at another layer or copy, or the same tile again.
    static size_t size_of_wave(std::span<const PlannedTile> tiles) {
        std::set<std::pair<uint16_t, uint16_t>> places;
        for (const PlannedTile& tile : tiles.first(std::min(tiles.size(), max_tiles_in_wave)))
            if (tile.program != tiles[0].program || !places.emplace(tile.row, tile.column).second)
                break;
        return places.size();
    }

    // A tile that only stores its clear values reads nothing, so it can wait for the second half of the wave. There it
    // uses its worker's own tile buffer, which stays in that core's cache.
    void run_wave(std::span<const PlannedTile> tiles) {
        runtime::WorkerPool& workers = gpu_.workers();
        const size_t words = TileBuffer::size(plan_.config);
        const size_t spare_buffers = std::min<size_t>(workers.size(), tiles.size());
        if (gpu_.tile_memory.size() < words * (spare_buffers + tiles.size()))
            gpu_.tile_memory.resize(words * (spare_buffers + tiles.size()));
        const auto only_clears = [](const PlannedTile& tile) {
            return tile.list_address == 0 && tile.program->loaded == 0;
        };
        const auto buffer_of = [&](size_t i, unsigned worker) {
            const size_t place = only_clears(tiles[i]) ? worker : spare_buffers + i;
            return TileBuffer(plan_.config, &gpu_.tile_memory[place * words], tiles[i].column, tiles[i].row);
        };
        const auto load_and_draw = [&](size_t i, unsigned worker) {
            if (only_clears(tiles[i]))
                return;
            const TileBuffer buffer = buffer_of(i, worker);
            load_tile(tiles[i], buffer);
            if (tiles[i].list_address != 0)
                draw_tile(tiles[i], buffer, worker);
        };
        const auto store_tile = [&](size_t i, unsigned worker) {
            const TileBuffer buffer = buffer_of(i, worker);
            if (only_clears(tiles[i]))
                load_tile(tiles[i], buffer);
            for (const Transfer& store : tiles[i].program->stores)
                in_transfer(store, tiles[i], [&] { store.store(gpu_.memory, buffer); });
        };
        workers.for_each(tiles.size(), load_and_draw, drawing_workers_);
        workers.for_each(tiles.size(), store_tile, spare_buffers);
    }

    template <typename Work>
    static void in_transfer(const Transfer& transfer, const PlannedTile& tile, Work work) {
        with_fault_place(work, [&] {
            return fmt::format("{} at 0x{:x}, in tile ({}, {})", transfer.title, transfer.packet_address, tile.column,
                               tile.row);
        });
    }

    // What an earlier tile left means nothing to this one, so zeros stand in for it.
    void load_tile(const PlannedTile& tile, const TileBuffer& buffer) {
        const TileProgram& program = *tile.program;
        const BufferSet used = program.stored | (tile.list_address != 0 ? drawn_buffers_ : 0);
        for_each_bit(used & ~(buffer.is_whole() ? program.loaded : 0), [&](unsigned index) {
            const bool is_clear = (tile.clear_buffers >> index & 1) != 0;
            runtime::vectorized(
                [&] { buffer.fill(index, is_clear ? plan_.config.clear_values[index] : runtime::Texel{}); });
        });
        for (const Transfer& load : program.loads)
            in_transfer(load, tile, [&] { load.load(gpu_.memory, buffer); });
    }

    void draw_tile(const PlannedTile& tile, const TileBuffer& buffer, unsigned worker) {
        runtime::Counters& counters = counters_[worker];
        FragmentStage& stage =
            stages_.get(worker, gpu_.model.core, qpu::Machine{gpu_.memory, records_, counters}, worker);
        stage.begin_tile(buffer);
        gpu_.bins().read(tile.list_address, counters, [&](const TileRun& run) {
            with_fault_place([&] { stage.draw(states_[run.state.index], run); },
                             [&] {
                                 return fmt::format("{}, in tile ({}, {})", describe_fragment_stage(run.state),
                                                    tile.column, tile.row);
                             });
        });
    }

    Gpu& gpu_;
    const FramePlan& plan_;
    TextureRecords records_;
    runtime::WorkerCounters counters_;
    // By DrawState::index.
    std::vector<FragmentState> states_;
    runtime::PerWorker<FragmentStage> stages_;
    BufferSet drawn_buffers_ = 0;
    unsigned drawing_workers_ = runtime::WorkerPool::max_size;
};

} // namespace

void run_rendering(Gpu& gpu, const ClJob& job) {
    const FramePlan plan = read_rendering_list(gpu, job.rendering);
    FrameRenderer(gpu, plan).run();
}

} // namespace tepui::v3d_device

// Sets up all primitives on one core, sorts them into bands, and deals the bands out to the workers.
#include "runtime/draw/renderer.h"

#include "runtime/draw/band.h"

namespace tepui::runtime {

struct Renderer::Buffers {
    ShapeList shapes;
    std::vector<std::vector<uint32_t>> bands; // the numbers of the shapes in each
    PerWorker<BandRenderer> workers;
};

Renderer::Renderer(Memory& memory, WorkerPool& pool)
    : memory_(memory), pool_(pool), buffers_(new Buffers{.workers = PerWorker<BandRenderer>(pool)}) {}

Renderer::~Renderer() = default;

DrawCounts Renderer::draw(const DrawState& state, std::span<const Geometry> batches, WaveShader* shader) {
    ShapeList& shapes = buffers_->shapes;
    std::vector<std::vector<uint32_t>>& bands = buffers_->bands;
    DrawCounts counts = set_up_shapes(state.setup, batches, shapes);
    for (std::vector<uint32_t>& band : bands)
        band.clear();
    const int32_t band_rows = state.band_rows;
    std::vector<int32_t> used;
    for (uint32_t number = 0; number < shapes.shapes.size(); ++number) {
        const Span rows = shapes.shapes[number].rows.within({0, INT32_MAX});
        for (int32_t band = rows.begin / band_rows; band * band_rows < rows.end; ++band) {
            bands.resize(std::max<size_t>(bands.size(), band + 1));
            if (bands[band].empty())
                used.push_back(band);
            bands[band].push_back(number);
        }
    }
    std::sort(used.begin(), used.end());

    const DrawPlan plan(memory_, state, shapes, shader);
    std::vector<DrawCounts> band_counts(used.size());
    const auto draw_band = [&](size_t i, unsigned worker) {
        const Span rows{used[i] * band_rows, (used[i] + 1) * band_rows};
        band_counts[i] = buffers_->workers.get(worker, worker).draw(plan, rows, bands[used[i]]);
    };
    pool_.for_each(used.size(), draw_band, state.shader.has_side_effects ? 1 : WorkerPool::max_size);
    for (const DrawCounts& band : band_counts)
        counts.add(band);
    return counts;
}

} // namespace tepui::runtime

// Draws the shapes that cross one band of rows: one of these for each worker.
//
// Quads wait in two queues. The first gathers them for the early tests, and the second gathers the survivors into a
// wave. A quad that shares a sample with one in the wave first sends the wave on, so a wave can be shaded, tested and
// blended at once, and give what drawing in turn would.
#pragma once

#include "runtime/draw/color_output.h"
#include "runtime/draw/depth_output.h"
#include "runtime/draw/shapes.h"

namespace tepui::runtime {

// What all bands of a draw share.
struct DrawPlan {
    DrawPlan(Memory& memory, const DrawState& state, const ShapeList& shapes, WaveShader* shader);

    Memory& memory;
    const DrawState& state;
    const ShapeList& shapes;
    WaveShader* shader;
    DepthOutput depth;
    std::vector<ColorOutput> colors;
    // Early tests write and count. Late ones may still be tried early, to spare the shader what is bound to fail.
    bool tests_early = false, rejects_early = false;
    bool repeats_results = false; // see short_cuts.h
};

class BandRenderer {
public:
    explicit BandRenderer(unsigned worker) : worker_(worker) {}

    // `rows` starts and ends at even numbers.
    DrawCounts draw(const DrawPlan& plan, Span rows, std::span<const uint32_t> shape_numbers);

private:
    struct QuadQueue {
        std::array<FragmentQuad, max_wave_quads> quads;
        size_t count = 0;

        std::span<FragmentQuad> view() { return {quads.data(), count}; }
        bool overlaps(const FragmentQuad& quad) const;
    };

    void scan(const Shape& shape);
    unsigned stippled_lanes(const Shape& shape, int32_t x, int32_t y) const;
    bool add_scanned(const FragmentQuad& quad);
    void start_trial(const Shape& shape);
    bool ends_trial_with_fill(const FragmentQuad& quad);
    void drain();
    void test_scanned();
    void enqueue(const FragmentQuad& quad);
    void shade_wave();
    void apply_shader_masks();
    void count_samples(std::span<const FragmentQuad> quads);

    unsigned worker_;
    const DrawPlan* plan_ = nullptr;
    Coverage coverage_;
    QuadQueue scanned_, wave_;
    // The first quads of a shape whose result may be repeated.
    QuadQueue trial_;
    bool is_on_trial_ = false;
    uint64_t passed_before_trial_ = 0;
    FragmentOutputs outputs_{};
    DrawCounts counts_;
};

} // namespace tepui::runtime

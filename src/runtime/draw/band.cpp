// A quad's coverage has a bit for each sample of the rasteriser or of the attachments, whichever has more.
#include "runtime/draw/band.h"

#include <cmath>

#include "runtime/draw/short_cuts.h"
#include "runtime/host_vectors.h"
#include "util/error.h"

namespace tepui::runtime {
namespace {

unsigned admitted_lanes(const WindowRectangles& rectangles, int32_t x, int32_t y) {
    unsigned lanes = 0;
    for (int32_t lane = 0; lane < 4; ++lane) {
        unsigned inside = 0;
        for (unsigned i = 0; i < 4; ++i)
            inside |=
                unsigned{rectangles.columns[i].contains(x + lane % 2) && rectangles.rows[i].contains(y + lane / 2)}
                << i;
        lanes |= (rectangles.rule >> inside & 1) << lane;
    }
    return lanes;
}

} // namespace

DrawPlan::DrawPlan(Memory& memory, const DrawState& state, const ShapeList& shapes, WaveShader* shader)
    : memory(memory), state(state), shapes(shapes), shader(state.resolve_target ? nullptr : shader),
      depth(memory, state) {
    const FragmentTraits& traits = state.shader;
    const unsigned raster_samples = state.setup.rules.samples.count;
    TEPUI_CHECK(traits.wave_quads >= 1 && traits.wave_quads <= max_wave_quads && state.samples <= max_samples);
    TEPUI_CHECK(raster_samples == state.samples || raster_samples == 1 || state.samples == 1);
    TEPUI_CHECK(!state.resolve_target || state.colors[0]);
    for (unsigned i = 0; i < max_color_targets && this->shader != nullptr; ++i)
        if (state.colors[i] && state.colors[i]->write_mask != 0)
            colors.emplace_back(memory, state, i);
    const bool needs_every_fragment = traits.writes_depth || traits.writes_stencil || traits.has_side_effects;
    const bool drops_samples = traits.may_discard || traits.writes_sample_mask || state.alpha_to_coverage;
    tests_early = this->shader == nullptr || traits.forces_early_tests || !(needs_every_fragment || drops_samples);
    rejects_early = !tests_early && !needs_every_fragment && depth.is_active() && depth.failure_is_silent();
    repeats_results = this->shader != nullptr && !tests_early && may_repeat_results(state);
}

// The quads of one shape never overlap, and the queue has them last.
bool BandRenderer::QuadQueue::overlaps(const FragmentQuad& quad) const {
    for (size_t i = 0; i < count && quads[i].primitive != quad.primitive; ++i)
        if (quads[i].x == quad.x && quads[i].y == quad.y && (quads[i].coverage & quad.coverage) != 0)
            return true;
    return false;
}

DrawCounts BandRenderer::draw(const DrawPlan& plan, Span rows, std::span<const uint32_t> shape_numbers) {
    plan_ = &plan;
    counts_ = {};
    scanned_.count = wave_.count = 0;
    const SetupState& setup = plan.state.setup;
    const DrawViewport* configured = nullptr;
    for (const uint32_t number : shape_numbers) {
        const Shape& shape = plan.shapes.shapes[number];
        if (const DrawViewport* viewport = &setup.viewports[shape.primitive.viewport]; viewport != configured) {
            coverage_.configure(setup.rules, viewport->columns, viewport->rows.within(rows));
            configured = viewport;
        }
        if (plan.shapes.cover(setup, shape, coverage_))
            scan(shape);
    }
    drain();
    return counts_;
}

void BandRenderer::drain() {
    test_scanned();
    shade_wave();
}

void BandRenderer::scan(const Shape& shape) {
    const DrawState& state = plan_->state;
    const unsigned raster_samples = state.setup.rules.samples.count;
    const QuadCoverage repeat = raster_samples == 1 ? coverage_of_samples(low_mask(state.samples)) : 1;
    const QuadCoverage enabled = coverage_of_samples(state.sample_mask) * 15;
    const bool is_stippled = state.setup.stipple && shape.corner_count == 2;
    start_trial(shape);
    coverage_.for_each_quad([&](int32_t x, int32_t y, QuadCoverage covered) {
        if (state.short_cuts.skips(x, y))
            return true;
        covered *= repeat;
        if (is_stippled)
            covered &= stippled_lanes(shape, x, y) * first_lane_samples;
        if (state.setup.window_rectangles)
            covered &= admitted_lanes(*state.setup.window_rectangles, x, y) * first_lane_samples;
        return (covered & enabled) == 0 || add_scanned({&shape.primitive, x, y, covered, covered & enabled});
    });
}

// Says whether the rest of the shape is still to be scanned.
bool BandRenderer::add_scanned(const FragmentQuad& quad) {
    // A test that writes nothing must not run ahead of the late writes of an earlier quad.
    if (plan_->rejects_early && (scanned_.overlaps(quad) || wave_.overlaps(quad)))
        drain();
    scanned_.quads[scanned_.count++] = quad;
    if (scanned_.count == max_wave_quads)
        test_scanned();
    return !is_on_trial_ || !ends_trial_with_fill(quad);
}

void BandRenderer::start_trial(const Shape& shape) {
    is_on_trial_ = plan_->repeats_results && has_equal_varyings(shape.primitive);
    if (!is_on_trial_)
        return;
    drain();
    trial_.count = 0;
    passed_before_trial_ = counts_.samples_passed;
}

bool BandRenderer::ends_trial_with_fill(const FragmentQuad& quad) {
    trial_.quads[trial_.count++] = quad;
    if (trial_.count < max_wave_quads)
        return false;
    is_on_trial_ = false;
    drain();
    return repeat_result(plan_->memory, plan_->state, trial_.view(), counts_.samples_passed - passed_before_trial_,
                         coverage_);
}

unsigned BandRenderer::stippled_lanes(const Shape& shape, int32_t x, int32_t y) const {
    const LineStipple& stipple = *plan_->state.setup.stipple;
    const QuadPlaces centres = QuadPlaces::at(x, y, {0.5, 0.5});
    unsigned lanes = 0;
    for (unsigned lane = 0; lane < 4; ++lane) {
        const auto pixels = uint64_t(std::max(shape.stipple.at(centres.x[lane], centres.y[lane]), 0.0));
        lanes |= (stipple.pattern >> pixels / stipple.factor % 16 & 1) << lane;
    }
    return lanes;
}

[[gnu::noinline]] void BandRenderer::test_scanned() {
    const DrawPlan& plan = *plan_;
    const std::span<FragmentQuad> quads = scanned_.view();
    scanned_.count = 0;
    if (plan.state.resolve_target)
        return resolve_quads(plan.memory, plan.state, quads);
    if (plan.depth.is_active() && (plan.tests_early || plan.rejects_early))
        plan.depth.test(quads, nullptr, plan.tests_early);
    if (plan.tests_early)
        count_samples(quads);
    if (plan.shader == nullptr)
        return;
    const unsigned invocations = plan.state.shader.invocations_per_pixel;
    if (invocations <= 1) {
        for (const FragmentQuad& quad : quads)
            enqueue(quad);
        return;
    }
    const QuadCoverage share = coverage_of_samples(0xff / low_mask(invocations)) * 15;
    for (const FragmentQuad& quad : quads)
        for (unsigned sample = 0; sample < invocations; ++sample)
            enqueue(
                {quad.primitive, quad.x, quad.y, quad.covered, quad.coverage & share << 4 * sample, uint8_t(sample)});
}

void BandRenderer::enqueue(const FragmentQuad& quad) {
    if (quad.coverage == 0)
        return;
    const DrawState& state = plan_->state;
    if (wave_.count != 0 && wave_.quads[0].primitive != quad.primitive) {
        // Any samples of a pixel share its texel, if the attachments have only one.
        FragmentQuad reach = quad;
        if (state.samples == 1)
            reach.coverage = covered_lanes(quad.coverage) * first_lane_samples;
        if (!state.shader.mixes_primitives || wave_.overlaps(reach))
            shade_wave();
    }
    wave_.quads[wave_.count++] = quad;
    if (wave_.count == state.shader.wave_quads)
        shade_wave();
}

[[gnu::noinline]] void BandRenderer::shade_wave() {
    if (wave_.count == 0)
        return;
    const DrawPlan& plan = *plan_;
    const std::span<FragmentQuad> quads = wave_.view();
    vectorized([&] {
        for (size_t q = 0; q < quads.size(); ++q) {
            outputs_.alive[q] = covered_lanes(quads[q].coverage);
            counts_.fragment_invocations += std::popcount(outputs_.alive[q]);
        }
    });
    plan.shader->shade(worker_, {quads, plan.state.setup.rules.samples}, outputs_);
    apply_shader_masks();
    if (!plan.tests_early) {
        if (plan.depth.is_active())
            plan.depth.test(quads, &outputs_, true);
        count_samples(quads);
    }
    for (unsigned i = 0; plan.state.alpha_to_one && i < max_color_targets; ++i)
        if (const auto& target = plan.state.colors[i]; !target || !target->attachment.texture.format.is_integer())
            outputs_.colors[i][3].fill(as_bits(1));
    for (const ColorOutput& color : plan.colors)
        color.write(quads, outputs_);
    wave_.count = 0;
}

// Discards, the shader's sample mask, and alpha to coverage.
void BandRenderer::apply_shader_masks() {
    const DrawState& state = plan_->state;
    const bool has_masks = state.shader.writes_sample_mask || state.alpha_to_coverage;
    for (size_t q = 0; q < wave_.count; ++q) {
        QuadCoverage& coverage = wave_.quads[q].coverage;
        coverage &= (outputs_.alive[q] & 15U) * first_lane_samples;
        for (unsigned lane = 0; has_masks && lane < 4; ++lane) {
            unsigned kept = state.shader.writes_sample_mask ? outputs_.sample_mask[4 * q + lane] : ~0U;
            if (state.alpha_to_coverage) {
                const float alpha = std::fmin(std::fmax(as_float(outputs_.coverage_alpha[4 * q + lane]), 0.0F), 1.0F);
                kept &= low_mask(std::lround(alpha * float(state.samples)));
            }
            if (state.samples == 1)
                kept = -(kept & 1);
            coverage &= ~(coverage_of_samples(~kept & 0xff) << lane);
        }
    }
}

void BandRenderer::count_samples(std::span<const FragmentQuad> quads) {
    const bool has_one_sample = plan_->state.samples == 1;
    vectorized([&] {
        for (const FragmentQuad& quad : quads)
            counts_.samples_passed += std::popcount(has_one_sample ? covered_lanes(quad.coverage) : quad.coverage);
    });
}

} // namespace tepui::runtime

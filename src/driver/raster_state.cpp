// Joins what the application has set with what the shaders and the framebuffer decide.
#include "driver/raster_state.h"

#include <cmath>

#include "driver/executor.h"
#include "util/error.h"

namespace tepui::driver {

namespace {

// The Renderer trusts its state, so an attachment that is too small would be written past its rows.
void check_attachment(const Attachment& attachment, const Framebuffer& framebuffer) {
    const std::array<uint32_t, 3> size = attachment.texture.level_size(attachment.level);
    if (size[0] < framebuffer.width || size[1] < framebuffer.height || attachment.layers == 0)
        fail(ErrorKind::InvalidInput, "an attachment is smaller than its framebuffer");
    if (attachment.texture.samples != framebuffer.samples())
        fail(ErrorKind::InvalidInput, "the attachments of a framebuffer differ in their number of samples");
    if (attachment.texture.format.is_compressed())
        fail(ErrorKind::InvalidInput, "a compressed texture cannot be drawn to");
}

void check_framebuffer(const Framebuffer& framebuffer) {
    if (framebuffer.colors.size() > runtime::max_color_targets)
        fail(ErrorKind::Limit, "a framebuffer has at most {} colour targets", runtime::max_color_targets);
    for (const Attachment& color : framebuffer.colors)
        check_attachment(color, framebuffer);
    for (const std::optional<Attachment>& other : {framebuffer.depth, framebuffer.stencil})
        if (other)
            check_attachment(*other, framebuffer);
}

runtime::SetupState setup_for(const RasterState& raster, const Framebuffer& framebuffer, const Interface& vertices) {
    runtime::SetupState setup = raster.setup;
    if (setup.viewports.empty())
        setup.viewports = {confined_viewport(runtime::Viewport::covering(framebuffer.width, framebuffer.height))};
    for (runtime::DrawViewport& viewport : setup.viewports) {
        viewport.columns = viewport.columns.within({0, int32_t(framebuffer.width)});
        viewport.rows = viewport.rows.within({0, int32_t(framebuffer.height)});
    }
    const uint32_t clip_count = clip_distance_count(vertices);
    setup.clip_mask = raster.clip_planes & low_mask(clip_count);
    setup.cull_mask = low_mask(cull_distance_count(vertices)) << clip_count;
    const runtime::SamplePattern pattern = standard_sample_pattern(framebuffer.samples());
    if (raster.multisampling && pattern.count > 1) {
        setup.rules.samples = pattern;
        setup.line_shape = runtime::LineShape::Rectangle;
    }
    return setup;
}

bool has_output(const Interface* stage, uint32_t location) {
    return stage != nullptr && std::any_of(stage->outputs.begin(), stage->outputs.end(),
                                           [&](const Varying& output) { return output.location == location; });
}

// The interface does not say whether a shader discards, so tests write only after it, unless it asks otherwise.
runtime::FragmentTraits traits_of(const Interface& fragment, const RasterState& raster, unsigned samples) {
    return {.mixes_primitives = false,
            .invocations_per_pixel = raster.sample_shading || fragment.fragment.per_sample ? samples : 1,
            .forces_early_tests = fragment.fragment.early_fragment_tests || fragment.fragment.post_depth_coverage,
            .may_discard = true,
            .has_side_effects = fragment.fragment.has_side_effects && !fragment.fragment.early_and_late_tests,
            .writes_depth = has_output(&fragment, location::depth),
            .writes_stencil = has_output(&fragment, location::stencil),
            .writes_sample_mask = has_output(&fragment, location::sample_mask)};
}

} // namespace

// Row 0 is at the bottom here, so what is counter-clockwise looks clockwise to the set-up.
runtime::SetupState opengl_setup() {
    return {.near_is_zero = false,
            .front_is_clockwise = true,
            .point_size = 1,
            .least_point_size = 1,
            .most_point_size = 1024,
            .line_ends_lean_right = true};
}

runtime::DrawViewport confined_viewport(const runtime::Viewport& transform) {
    const auto pixels = [&](unsigned axis) {
        const float centre = transform.offset[axis], half = std::fabs(transform.scale[axis]);
        return runtime::Coverage::pixels_between(centre - half, centre + half);
    };
    return {transform, pixels(0), pixels(1)};
}

runtime::SamplePattern standard_sample_pattern(unsigned samples) {
    if (!std::has_single_bit(samples) || samples > runtime::max_samples)
        fail(ErrorKind::Unsupported, "a framebuffer has 1, 2, 4 or 8 samples in a pixel, and not {}", samples);
    // In sixteenths of a pixel. The pattern of n samples starts at entry n - 1.
    constexpr uint8_t positions[][2] = {{8, 8},  {12, 12}, {4, 4}, {6, 2},  {14, 6}, {2, 10},  {10, 14}, {9, 5},
                                        {7, 11}, {13, 9},  {5, 3}, {3, 13}, {1, 7},  {11, 15}, {15, 1}};
    runtime::SamplePattern pattern{.count = samples};
    for (unsigned i = 0; i < samples; ++i)
        pattern.positions[i] = {positions[samples - 1 + i][0] / 16.0, positions[samples - 1 + i][1] / 16.0};
    return pattern;
}

runtime::DrawState make_draw_state(const RasterState& raster, const Framebuffer& framebuffer,
                                   const Interface& last_vertex_stage, const Interface* fragment) {
    check_framebuffer(framebuffer);
    runtime::DrawState state{.setup = setup_for(raster, framebuffer, last_vertex_stage),
                             .samples = framebuffer.samples(),
                             .depth = framebuffer.depth,
                             .stencil = framebuffer.stencil,
                             .tests = raster.tests};
    const unsigned samples = state.setup.rules.samples.count;
    if (fragment != nullptr)
        state.shader = traits_of(*fragment, raster, samples);
    if (samples > 1) {
        state.sample_mask = raster.sample_mask;
        const bool has_integers = !framebuffer.colors.empty() && framebuffer.colors[0].texture.format.is_integer();
        state.alpha_to_coverage = raster.alpha_to_coverage && has_output(fragment, 0) && !has_integers;
        state.alpha_to_one = raster.alpha_to_one;
    }
    for (uint32_t i = 0; i < framebuffer.colors.size(); ++i) {
        const ColorState& color = raster.colors[i];
        const bool is_written = has_output(fragment, i) && (i == 0 || !fragment->fragment.dual_source);
        // A logic operation replaces blending, and leaves floats as they are.
        const runtime::Numeric numeric = framebuffer.colors[i].texture.format.numeric;
        const bool has_bits = numeric != runtime::Numeric::Float && numeric != runtime::Numeric::Srgb;
        state.colors[i] = {framebuffer.colors[i], uint8_t(is_written ? color.write_mask : 0),
                           color.logic_op ? std::nullopt : color.blend, has_bits ? color.logic_op : std::nullopt};
    }
    // One thread draws, and a whole primitive at a time, so side effects happen in the primitives' order.
    state.band_rows = int32_t(align_up(std::max(framebuffer.height, 1U), 2));
    return state;
}

} // namespace tepui::driver

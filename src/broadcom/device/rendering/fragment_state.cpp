// Only translation and checks: what the states mean is in src/runtime.
#include "broadcom/device/rendering/fragment_state.h"

#include "util/error.h"
#include "util/half.h"

namespace tepui::v3d_device {
namespace {

using runtime::BlendSource;
using runtime::Compare;

constexpr unsigned v3d_subpixel_bits = 6;

// The tables are in the order of the hardware's codes.
Compare compare_of(cle::CompareFunction function) {
    constexpr Compare compares[] = {Compare::Never,   Compare::Less,     Compare::Equal,        Compare::LessEqual,
                                    Compare::Greater, Compare::NotEqual, Compare::GreaterEqual, Compare::Always};
    return compares[unsigned(function)];
}

runtime::StencilState stencil_of(const cle::StencilCfg& face) {
    using enum runtime::StencilOp;
    constexpr runtime::StencilOp ops[] = {Zero,      Keep,   Replace,       Increment,
                                          Decrement, Invert, IncrementWrap, DecrementWrap};
    return {compare_of(face.stencil_test_function), ops[unsigned(face.stencil_test_fail_op)],
            ops[unsigned(face.depth_test_fail_op)], ops[unsigned(face.stencil_pass_op)],
            uint8_t(face.stencil_ref_value),        uint8_t(face.stencil_test_mask),
            uint8_t(face.stencil_write_mask)};
}

// Each odd code is one minus the code before it.
runtime::BlendFactor factor_of(cle::BlendFactor factor) {
    constexpr BlendSource sources[] = {BlendSource::Zero,          BlendSource::SourceColor,
                                       BlendSource::TargetColor,   BlendSource::SourceAlpha,
                                       BlendSource::TargetAlpha,   BlendSource::ConstantColor,
                                       BlendSource::ConstantAlpha, BlendSource::SourceAlphaSaturate};
    return {sources[unsigned(factor) / 2], unsigned(factor) % 2 != 0};
}

runtime::BlendEquation equation_of(cle::BlendMode mode, cle::BlendFactor source, cle::BlendFactor target) {
    using enum runtime::BlendOp;
    constexpr runtime::BlendOp ops[] = {Add, Subtract, ReverseSubtract, Min, Max};
    if (unsigned(mode) >= std::size(ops))
        fail(ErrorKind::Fault, "the simulator does not model blend mode {}", unsigned(mode));
    return {ops[unsigned(mode)], factor_of(source), factor_of(target)};
}

runtime::Blend blend_of(const cle::BlendCfg& blend, const cle::BlendConstantColor& color) {
    return {equation_of(blend.color_blend_mode, blend.color_blend_src_factor, blend.color_blend_dst_factor),
            equation_of(blend.alpha_blend_mode, blend.alpha_blend_src_factor, blend.alpha_blend_dst_factor),
            {half_to_float(color.red_f16), half_to_float(color.green_f16), half_to_float(color.blue_f16),
             half_to_float(color.alpha_f16)}};
}

std::optional<runtime::ColorWrite> color_write_of(const FrameConfig& config, const DrawState& draw, unsigned target) {
    std::optional<runtime::ColorWrite> write = config.targets[target];
    const unsigned channels = ~get_field(draw.color_write_masks, 4 * target, 4) & 15;
    if (!write || channels == 0)
        return std::nullopt;
    write->set_write_mask(channels);
    // The blender works on halves, and lets wider floats through as it does integers.
    const bool can_blend = !write->format.is_integer() && write->format.info().bits[0] < 32;
    if (can_blend && draw.config.blend_enable && (draw.blend_enables >> target & 1) != 0)
        write->blend = blend_of(draw.blend[target], draw.blend_color);
    return write;
}

runtime::DepthStencilState depth_stencil_of(const FrameConfig& config, const DrawState& draw) {
    return {.depth_compare = compare_of(draw.config.depth_test_function),
            .writes_depth = draw.config.z_updates_enable,
            .tests_bounds = draw.config.depth_bounds_test_enable,
            .least_depth = runtime::encode_depth(config.depth_format, draw.depth_bounds.lower_test_limit),
            .most_depth = runtime::encode_depth(config.depth_format, draw.depth_bounds.upper_test_limit),
            .tests_stencil = draw.config.stencil_enable,
            .front = stencil_of(draw.front_stencil),
            .back = stencil_of(draw.back_stencil)};
}

// Threads in flight have not yet stored their depths, so the early test sees old ones. That is safe only if storing
// makes the test harder to pass, and if a failure has no effect on the stencil.
bool can_test_old_depths(const runtime::DepthStencilState& state) {
    const Compare compare = state.depth_compare;
    return !state.tests_stencil && (compare == Compare::Less || compare == Compare::LessEqual ||
                                    compare == Compare::Greater || compare == Compare::GreaterEqual);
}

void check_modes(const DrawState& draw) {
    if (draw.config.rasterizer_oversample_mode > 1)
        fail(ErrorKind::Fault, "there is no oversample mode {}", draw.config.rasterizer_oversample_mode);
    if (draw.sample_state.coverage != 1)
        fail(ErrorKind::Fault, "the simulator does not model a sample coverage of {}", draw.sample_state.coverage);
    if (draw.shaders.turn_off_scoreboard)
        fail(ErrorKind::Fault, "the simulator does not model a fragment shader without the scoreboard");
    if (draw.shaders.fragment_shader_start_in_final_thread_section)
        fail(ErrorKind::Fault, "a fragment shader needs a switch at which to take the scoreboard, so it cannot start "
                               "in its last segment");
}

} // namespace

FragmentState::FragmentState(const FrameConfig& config, Programs& programs, const DrawState& draw)
    : draw(draw), depth_stencil(depth_stencil_of(config, draw)) {
    check_modes(draw);
    const cle::GlShaderStateRecord& record = draw.shaders;
    shader = programs.load({record.fragment_shader_code_address, record.fragment_shader_uniforms_address,
                            record.fragment_shader_4_way_threadable, false});

    rules.subpixel_bits = v3d_subpixel_bits;
    if (config.samples > 1 && draw.config.rasterizer_oversample_mode != 0)
        rules.samples = four_samples;
    const cle::ClipWindow& window = draw.clip_window;
    const auto left = int32_t(window.clip_window_left_pixel_coordinate);
    const auto bottom = int32_t(window.clip_window_bottom_pixel_coordinate);
    columns = {left, left + int32_t(window.clip_window_width_in_pixels)};
    rows = {bottom, bottom + int32_t(window.clip_window_height_in_pixels)};
    enabled_samples = config.samples > 1 ? draw.sample_state.mask : unsigned{draw.sample_state.mask != 0};
    shades_each_sample = config.samples > 1 && record.enable_sample_rate_shading;

    tests_early = !record.fragment_shader_does_z_writes;
    if (!tests_early && config.allows_early_z && !record.turn_off_early_z_test && can_test_old_depths(depth_stencil))
        early_z = {.depth_compare = depth_stencil.depth_compare};
    if (draw.config.enable_depth_offset)
        depth_offset = {draw.depth_offset.depth_offset_factor,
                        draw.depth_offset.depth_offset_units * config.steps_per_offset_unit, draw.depth_offset.limit,
                        config.depth_format};
    if (draw.config.z_clamp_mode) {
        least_depth = std::min(std::max(0.0F, draw.z_planes.minimum_zw), 1.0F);
        most_depth = std::min(std::max(0.0F, draw.z_planes.maximum_zw), 1.0F);
    }
    for (unsigned target = 0; target < max_render_targets; ++target)
        targets[target] = color_write_of(config, draw, target);
}

} // namespace tepui::v3d_device

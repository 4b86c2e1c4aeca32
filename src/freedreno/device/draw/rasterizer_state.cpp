// GRAS: clipping, viewports, scissors, culling, the sizes of points and lines, and the places of samples.
#include "freedreno/device/draw/draw_state.h"

#include "freedreno/device/registers.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

constexpr unsigned viewport_count = 16;

// A scissor's corners are both inside it.
void apply_scissor(const Words& registers, const std::array<Field, 4>& left_top_right_bottom, unsigned index,
                   runtime::DrawViewport& viewport) {
    const auto get = [&](unsigned i) { return int32_t(registers.get(left_top_right_bottom[i], index)); };
    viewport.columns = viewport.columns.within({get(0), get(2) + 1});
    viewport.rows = viewport.rows.within({get(1), get(3) + 1});
}

runtime::DrawViewport decode_viewport(const Words& registers, unsigned index) {
    const auto real = [&](Field field) { return registers.real(field, index); };
    runtime::DrawViewport viewport{
        .transform = {{1, 1, 1}, {0, 0, 0}}, .columns = {0, INT32_MAX}, .rows = {0, INT32_MAX}};
    if (!registers.is_set(reg::GRAS_CL_CNTL_VP_XFORM_DISABLE))
        viewport.transform = {
            {real(reg::GRAS_CL_VPORT_XSCALE), real(reg::GRAS_CL_VPORT_YSCALE), real(reg::GRAS_CL_VPORT_ZSCALE)},
            {real(reg::GRAS_CL_VPORT_XOFFSET), real(reg::GRAS_CL_VPORT_YOFFSET), real(reg::GRAS_CL_VPORT_ZOFFSET)}};
    apply_scissor(registers,
                  {reg::GRAS_SC_SCREEN_SCISSOR_TL_X, reg::GRAS_SC_SCREEN_SCISSOR_TL_Y, reg::GRAS_SC_SCREEN_SCISSOR_BR_X,
                   reg::GRAS_SC_SCREEN_SCISSOR_BR_Y},
                  index, viewport);
    apply_scissor(registers,
                  {reg::GRAS_SC_VIEWPORT_SCISSOR_TL_X, reg::GRAS_SC_VIEWPORT_SCISSOR_TL_Y,
                   reg::GRAS_SC_VIEWPORT_SCISSOR_BR_X, reg::GRAS_SC_VIEWPORT_SCISSOR_BR_Y},
                  index, viewport);
    apply_scissor(registers,
                  {reg::GRAS_SC_WINDOW_SCISSOR_TL_X, reg::GRAS_SC_WINDOW_SCISSOR_TL_Y, reg::GRAS_SC_WINDOW_SCISSOR_BR_X,
                   reg::GRAS_SC_WINDOW_SCISSOR_BR_Y},
                  0, viewport);

    // GRAS clamps the depth that it interpolates, and RB, which knows no viewports, the one that a shader writes.
    if (registers.is_set(reg::RB_FS_OUTPUT_CNTL0_FRAG_WRITES_Z)) {
        if (registers.is_set(reg::RB_DEPTH_CNTL_Z_CLAMP_ENABLE)) {
            viewport.least_depth = registers.real(reg::RB_Z_CLAMP_MIN);
            viewport.most_depth = registers.real(reg::RB_Z_CLAMP_MAX);
        }
    } else if (registers.is_set(reg::GRAS_CL_CNTL_Z_CLAMP_ENABLE)) {
        viewport.least_depth = real(reg::GRAS_CL_Z_CLAMP_MIN);
        viewport.most_depth = real(reg::GRAS_CL_Z_CLAMP_MAX);
    }
    return viewport;
}

runtime::PolygonMode decode_polygon_mode(const Words& registers) {
    switch (const uint32_t mode = registers.get(reg::PC_POLYGON_MODE_MODE)) {
    case reg::POLYMODE6_POINTS: return runtime::PolygonMode::Point;
    case reg::POLYMODE6_LINES: return runtime::PolygonMode::Line;
    case reg::POLYMODE6_TRIANGLES: return runtime::PolygonMode::Fill;
    default: fail(ErrorKind::Fault, "PC_POLYGON_MODE has the unknown mode {}", mode);
    }
}

runtime::DepthOffset decode_depth_offset(const Words& registers) {
    const uint32_t format = registers.get(reg::GRAS_SU_DEPTH_BUFFER_INFO_DEPTH_FORMAT);
    return {registers.real(reg::GRAS_SU_POLY_OFFSET_SCALE), registers.real(reg::GRAS_SU_POLY_OFFSET_OFFSET),
            registers.real(reg::GRAS_SU_POLY_OFFSET_OFFSET_CLAMP),
            format == reg::DEPTH6_16     ? runtime::DepthFormat::Unorm16
            : format == reg::DEPTH6_24_8 ? runtime::DepthFormat::Unorm24
                                         : runtime::DepthFormat::Float32};
}

// Mesa's XML calls these fields signed, but the drivers use their top bits for wide lines and large points.
float unsigned_real(const Words& registers, Field field) {
    field.is_signed = false;
    return registers.real(field);
}

bool may_shade_coarsely(const Words& registers) {
    const bool is_coarse =
        registers.is_set(reg::GRAS_FSR_CONFIG_FRAG_SIZE_X) || registers.is_set(reg::GRAS_FSR_CONFIG_FRAG_SIZE_Y);
    return (is_coarse && registers.is_set(reg::GRAS_FSR_CONFIG_PIPELINE_FSR_ENABLE)) ||
           registers.is_set(reg::GRAS_FSR_CONFIG_ATTACHMENT_FSR_ENABLE) ||
           registers.is_set(reg::GRAS_FSR_CONFIG_PRIMITIVE_FSR_ENABLE);
}

} // namespace

runtime::SamplePattern decode_sample_pattern(const Words& registers, const Core& core) {
    const unsigned count = 1U << registers.get(reg::GRAS_RAS_MSAA_CNTL_SAMPLES);
    if (count > core.max_samples)
        fail(ErrorKind::Fault, "GRAS_RAS_MSAA_CNTL asks for {} samples, and the most is {}", count, core.max_samples);
    // A byte for each sample, with x in its low half and y in its high one, in sixteenths of a pixel. The defaults are
    // Vulkan's standard locations.
    uint64_t locations = count == 1 ? 0x88 : count == 2 ? 0x44cc : count == 4 ? 0xeaa26e26 : 0x1ffb71d3359db759;
    if (registers.is_set(reg::GRAS_SAMPLE_CONFIG_LOCATION_ENABLE))
        locations = registers.pair(reg::GRAS_SAMPLE_LOCATION_0.word);
    runtime::SamplePattern pattern{.count = count};
    for (unsigned sample = 0; sample < count; ++sample)
        pattern.positions[sample] = {double(locations >> 8 * sample & 15) / 16,
                                     double(locations >> (8 * sample + 4) & 15) / 16};
    return pattern;
}

runtime::SetupState decode_setup(const Words& registers, const Core& core, const RasterInputs& inputs, Shapes shapes) {
    if (registers.is_set(reg::GRAS_SU_CONSERVATIVE_RAS_CNTL_CONSERVATIVERASEN))
        fail(ErrorKind::Fault, "the simulator does not model GRAS_SU_CONSERVATIVE_RAS_CNTL");
    if (registers.generation() >= 7 && may_shade_coarsely(registers))
        fail(ErrorKind::Unsupported, "GRAS_FSR_CONFIG asks for a coarse shading rate, which is not simulated");

    runtime::SetupState setup;
    const bool uses_all = inputs.selects_viewport || registers.is_set(reg::GRAS_SU_CNTL_VIEWPORTINDEXINCR);
    for (unsigned index = 0; index < (uses_all ? viewport_count : 1); ++index)
        setup.viewports.push_back(decode_viewport(registers, index));

    const bool clips = !registers.is_set(reg::GRAS_CL_CNTL_CLIP_DISABLE);
    setup.clips_near = clips && !registers.is_set(reg::GRAS_CL_CNTL_ZNEAR_CLIP_DISABLE);
    setup.clips_far = clips && !registers.is_set(reg::GRAS_CL_CNTL_ZFAR_CLIP_DISABLE);
    setup.near_is_zero = registers.is_set(reg::GRAS_CL_CNTL_ZERO_GB_SCALE_Z);
    setup.clips_points_at_viewport = clips && !registers.is_set(reg::GRAS_CL_CNTL_VP_CLIP_CODE_IGNORE);
    setup.clip_mask = inputs.clip_mask;
    setup.cull_mask = inputs.cull_mask;

    setup.front_is_clockwise = registers.is_set(reg::GRAS_SU_CNTL_FRONT_CW);
    setup.draws_rectangles = shapes == Shapes::Rectangles;
    if (shapes == Shapes::Triangles)
        setup.front.mode = decode_polygon_mode(registers);
    if (registers.is_set(reg::GRAS_SU_CNTL_POLY_OFFSET))
        setup.front.depth_offset = decode_depth_offset(registers);
    setup.back = setup.front;
    setup.front.is_culled = registers.is_set(reg::GRAS_SU_CNTL_CULL_FRONT);
    setup.back.is_culled = registers.is_set(reg::GRAS_SU_CNTL_CULL_BACK);

    if (!inputs.has_point_size)
        setup.point_size = unsigned_real(registers, reg::GRAS_SU_POINT_SIZE);
    setup.least_point_size = registers.real(reg::GRAS_SU_POINT_MINMAX_MIN);
    setup.most_point_size = registers.real(reg::GRAS_SU_POINT_MINMAX_MAX);
    setup.line_width = 2 * unsigned_real(registers, reg::GRAS_SU_CNTL_LINEHALFWIDTH);
    const bool is_bresenham = registers.get(reg::GRAS_SU_CNTL_LINE_MODE) == reg::BRESENHAM;
    setup.line_shape = is_bresenham ? runtime::LineShape::DiamondExit : runtime::LineShape::Rectangle;

    // Without multisampling, the pixel's centre stands for all its samples.
    const runtime::SamplePattern pattern = decode_sample_pattern(registers, core);
    const bool draws_lines = shapes == Shapes::Lines || setup.front.mode == runtime::PolygonMode::Line;
    if ((pattern.count == 1 || !registers.is_set(reg::GRAS_DEST_MSAA_CNTL_MSAA_DISABLE)) &&
        !(draws_lines && is_bresenham))
        setup.rules.samples = pattern;
    return setup;
}

} // namespace tepui::adreno

// The registers of the index fetcher (VGT, GE), the clipper (PA_CL), set-up (PA_SU) and the scan converter (PA_SC).
#include "amd/device/draw/state.h"

#include <cmath>
#include <limits>

#include "util/bits.h"

namespace tepui::amd_device {
namespace {

using runtime::Span;
using runtime::Topology;

constexpr unsigned viewport_count = 16;
// Sizes are halves of widths, with four fractional bits.
constexpr float size_unit = 1.0F / 8;

Topology topology_of(uint32_t type) {
    using Type = reg::VGT_DI_PRIM_TYPE;
    switch (type) {
    case Type::DI_PT_PATCH:
    case Type::DI_PT_POINTLIST: return Topology::Points;
    case Type::DI_PT_LINELIST: return Topology::Lines;
    case Type::DI_PT_LINESTRIP: return Topology::LineStrip;
    case Type::DI_PT_RECTLIST:
    case Type::DI_PT_TRILIST: return Topology::Triangles;
    case Type::DI_PT_TRIFAN: return Topology::TriangleFan;
    case Type::DI_PT_TRISTRIP: return Topology::TriangleStrip;
    case Type::DI_PT_LINELIST_ADJ: return Topology::LinesAdjacency;
    case Type::DI_PT_LINESTRIP_ADJ: return Topology::LineStripAdjacency;
    case Type::DI_PT_TRILIST_ADJ: return Topology::TrianglesAdjacency;
    case Type::DI_PT_TRISTRIP_ADJ: return Topology::TriangleStripAdjacency;
    default: refuse_value("VGT_PRIMITIVE_TYPE", type);
    }
}

// The columns and the rows of a rectangle whose two corners are in this register and the next.
std::array<Span, 2> rectangle_at(const Registers& registers, uint32_t address) {
    const std::span<const uint32_t> corners = registers.words(address, 2);
    const auto axis = [&](unsigned lowest) {
        return Span{int32_t(get_field(corners[0], lowest, 15)), int32_t(get_field(corners[1], lowest, 15))};
    };
    return {axis(0), axis(16)};
}

runtime::DrawViewport decode_viewport(const Registers& registers, unsigned index) {
    runtime::DrawViewport viewport{.columns = {0, INT32_MAX}, .rows = {0, INT32_MAX}};
    for (unsigned axis = 0; axis < 3; ++axis) {
        viewport.transform.scale[axis] = registers.real<reg::PA_CL_VPORT_XSCALE>(6 * index + 2 * axis);
        viewport.transform.offset[axis] = registers.real<reg::PA_CL_VPORT_XOFFSET>(6 * index + 2 * axis);
    }
    const auto confine = [&](uint32_t scissor) {
        const std::array<Span, 2> rectangle = rectangle_at(registers, scissor);
        viewport.columns = viewport.columns.within(rectangle[0]);
        viewport.rows = viewport.rows.within(rectangle[1]);
    };
    confine(reg::PA_SC_SCREEN_SCISSOR_TL::address);
    confine(reg::PA_SC_WINDOW_SCISSOR_TL::address);
    confine(reg::PA_SC_GENERIC_SCISSOR_TL::address);
    if (registers.get<reg::PA_SC_MODE_CNTL_0>().vport_scissor_enable)
        confine(reg::PA_SC_VPORT_SCISSOR_0_TL::address + 2 * index);
    constexpr float unlimited = std::numeric_limits<float>::infinity();
    const bool clamps = !registers.get<reg::DB_RENDER_OVERRIDE>().disable_viewport_clamp;
    viewport.least_depth = clamps ? registers.real<reg::PA_SC_VPORT_ZMIN_0>(2 * index) : -unlimited;
    viewport.most_depth = clamps ? registers.real<reg::PA_SC_VPORT_ZMAX_0>(2 * index) : unlimited;
    return viewport;
}

void decode_clipping(const Registers& registers, runtime::SetupState& setup) {
    const auto clip = registers.get<reg::PA_CL_CLIP_CNTL>();
    const auto outputs = registers.get<reg::PA_CL_VS_OUT_CNTL>();
    constexpr uint32_t usual_transform = 0x43f; // every scale and offset, on positions that have their w
    refuse_if(registers.word<reg::PA_CL_VTE_CNTL>() != usual_transform,
              "a position in window coordinates (PA_CL_VTE_CNTL)");
    refuse_if(get_field(registers.word<reg::PA_CL_CLIP_CNTL>(), 0, 6) != 0, "PA_CL_CLIP_CNTL.UCP_ENA");
    refuse_if(clip.clip_disable, "PA_CL_CLIP_CNTL.CLIP_DISABLE");
    refuse_if(registers.word<reg::PA_SC_WINDOW_OFFSET>() != 0, "PA_SC_WINDOW_OFFSET");
    setup.clips_near = !clip.zclip_near_disable;
    setup.clips_far = !clip.zclip_far_disable;
    setup.near_is_zero = clip.dx_clip_space_def;
    setup.clip_mask = get_field(registers.word<reg::PA_CL_VS_OUT_CNTL>(), 0, 8);
    setup.cull_mask = get_field(registers.word<reg::PA_CL_VS_OUT_CNTL>(), 8, 8);
    for (unsigned i = 0; i < (outputs.use_vtx_viewport_indx ? viewport_count : 1); ++i)
        setup.viewports.push_back(decode_viewport(registers, i));
    if (const uint16_t rule = registers.get<reg::PA_SC_CLIPRECT_RULE>().clip_rule; rule != 0xffff) {
        runtime::WindowRectangles rectangles{.rule = rule};
        for (unsigned i = 0; i < 4; ++i) {
            const std::array<Span, 2> rectangle = rectangle_at(registers, reg::PA_SC_CLIPRECT_0_TL::address + 2 * i);
            rectangles.columns[i] = rectangle[0];
            rectangles.rows[i] = rectangle[1];
        }
        setup.window_rectangles = rectangles;
    }
}

runtime::DepthOffset decode_depth_offset(const Registers& registers, bool back) {
    const auto unit = registers.get<reg::PA_SU_POLY_OFFSET_DB_FMT_CNTL>();
    // The slope is taken over a sixteenth of a pixel.
    runtime::DepthOffset offset{registers.real<reg::PA_SU_POLY_OFFSET_FRONT_SCALE>(back ? 2 : 0) / 16,
                                registers.real<reg::PA_SU_POLY_OFFSET_FRONT_OFFSET>(back ? 2 : 0),
                                registers.real<reg::PA_SU_POLY_OFFSET_CLAMP>()};
    const int exponent = int8_t(unit.poly_offset_neg_num_db_bits);
    if (unit.poly_offset_db_is_float_fmt)
        return offset;
    offset.format = exponent == -16 ? runtime::DepthFormat::Unorm16 : runtime::DepthFormat::Unorm24;
    if (exponent != -16)
        offset.units = std::ldexp(offset.units, exponent + 24);
    return offset;
}

runtime::FaceState decode_face(const Registers& registers, bool back) {
    const auto mode = registers.get<reg::PA_SU_SC_MODE_CNTL>();
    runtime::FaceState face{.is_culled = (back ? mode.cull_back : mode.cull_front) != 0};
    using Type = reg::PA_SU_SC_MODE_CNTL__POLYMODE_FRONT_PTYPE;
    const uint32_t type = back ? mode.polymode_back_ptype : mode.polymode_front_ptype;
    if (mode.poly_mode != 0 && type != Type::X_DRAW_TRIANGLES)
        face.mode = type == Type::X_DRAW_POINTS ? runtime::PolygonMode::Point : runtime::PolygonMode::Line;
    if (back ? mode.poly_offset_back_enable : mode.poly_offset_front_enable)
        face.depth_offset = decode_depth_offset(registers, back);
    return face;
}

void decode_points_and_lines(const Registers& registers, runtime::SetupState& setup) {
    if (!registers.get<reg::PA_CL_VS_OUT_CNTL>().use_vtx_point_size)
        setup.point_size = float(registers.get<reg::PA_SU_POINT_SIZE>().width) * size_unit;
    setup.least_point_size = float(registers.get<reg::PA_SU_POINT_MINMAX>().min_size) * size_unit;
    setup.most_point_size = float(registers.get<reg::PA_SU_POINT_MINMAX>().max_size) * size_unit;
    setup.line_width = float(registers.get<reg::PA_SU_LINE_CNTL>().width) * size_unit;
    const auto line = registers.get<reg::PA_SC_LINE_CNTL>();
    setup.line_shape = line.perpendicular_endcap_ena ? runtime::LineShape::Rectangle
                       : line.dx10_diamond_test_ena  ? runtime::LineShape::DiamondExit
                                                     : runtime::LineShape::Parallelogram;
    if (registers.get<reg::PA_SC_MODE_CNTL_0>().line_stipple_enable) {
        const auto stipple = registers.get<reg::PA_SC_LINE_STIPPLE>();
        constexpr uint32_t reset_for_each_line = 1;
        refuse_if(stipple.pattern_bit_order, "PA_SC_LINE_STIPPLE.PATTERN_BIT_ORDER");
        setup.stipple = {uint16_t(stipple.line_pattern), stipple.repeat_count + 1U,
                         stipple.auto_reset_cntl != reset_for_each_line};
    }
}

runtime::SamplePattern decode_samples(const Registers& registers, unsigned attachment_samples) {
    const unsigned count = 1U << registers.get<reg::PA_SC_AA_CONFIG>().msaa_num_samples;
    if (!registers.get<reg::PA_SC_MODE_CNTL_0>().msaa_enable || count == 1)
        return {};
    if (count > runtime::max_samples)
        refuse_value("PA_SC_AA_CONFIG.MSAA_NUM_SAMPLES", std::countr_zero(count));
    // Smooth lines have a count of their own, whatever the attachments'.
    refuse_if(attachment_samples > 1 && attachment_samples != count &&
                  registers.get<reg::DB_EQAA>().overrasterization_amount == 0,
              "rasterising with other samples than the attachments have (DB_EQAA)");
    runtime::SamplePattern pattern{attachment_samples > 1 ? attachment_samples : count};
    for (unsigned sample = 0; sample < pattern.count; ++sample) {
        // Each pixel of a quad has four registers, with x and y in signed sixteenths from its centre.
        const auto location = [&, i = sample % count](unsigned pixel) {
            return get_field(registers.word<reg::PA_SC_AA_SAMPLE_LOCS_PIXEL_X0Y0_0>(4 * pixel + i / 4), 8 * (i % 4), 8);
        };
        refuse_if(location(1) != location(0) || location(2) != location(0) || location(3) != location(0),
                  "a grid of sample locations that is wider than a pixel");
        pattern.positions[sample] = {0.5 + double(sign_extend(location(0), 4)) / 16,
                                     0.5 + double(sign_extend(location(0) >> 4, 4)) / 16};
        pattern.centroid_order[sample] = get_field(registers.word<reg::PA_SC_CENTROID_PRIORITY_0>(), 4 * sample, 3);
    }
    return pattern;
}

} // namespace

runtime::DrawCall decode_draw_call(runtime::Memory& memory, const Registers& registers, const DrawCall& call) {
    const uint32_t type = registers.get<reg::VGT_PRIMITIVE_TYPE>().prim_type;
    runtime::DrawCall result{.topology = topology_of(type),
                             .count = call.count,
                             .instances = call.instances,
                             .base_vertex = registers.word<reg::GE_INDX_OFFSET>()};
    refuse_if(registers.word<reg::GE_MIN_VTX_INDX>() != 0 || registers.word<reg::GE_MAX_VTX_INDX>() != ~0U,
              "clamping an index to GE_MIN_VTX_INDX and GE_MAX_VTX_INDX");
    if (type == reg::VGT_DI_PRIM_TYPE::DI_PT_PATCH)
        result.patch_vertices = registers.get<reg::VGT_LS_HS_CONFIG>().hs_num_input_cp;
    if (!call.indexed)
        return result;
    constexpr std::array<uint8_t, 3> index_sizes{2, 4, 1};
    const uint32_t index_type = registers.get<reg::VGT_INDEX_TYPE>().index_type;
    if (index_type >= index_sizes.size())
        refuse_value("VGT_INDEX_TYPE", index_type);
    result.index_bytes = index_sizes[index_type];
    if (const uint64_t count = std::min(call.count, call.available_indices); count != 0)
        result.indices = memory.view(call.index_address, count * result.index_bytes);
    if (const auto restart = registers.get<reg::GE_MULTI_PRIM_IB_RESET_EN>(); restart.reset_en)
        result.restart_index = get_field(registers.word<reg::VGT_MULTI_PRIM_IB_RESET_INDX>(), 0,
                                         restart.match_all_bits ? 32 : 8 * result.index_bytes);
    return result;
}

runtime::SetupState decode_setup(const Registers& registers, unsigned samples) {
    const auto conservative = registers.get<reg::PA_SC_CONSERVATIVE_RASTERIZATION_CNTL>();
    refuse_if(conservative.over_rast_enable || conservative.under_rast_enable, "conservative rasterisation");
    // The driver also coarsens shading by itself, through DB_VRS_OVERRIDE_CNTL, but only where it cannot be seen.
    refuse_if(registers.get<reg::PA_CL_VS_OUT_CNTL>().use_vtx_vrs_rate ||
                  (registers.get<reg::VGT_DRAW_PAYLOAD_CNTL>().en_vrs_rate && registers.word<reg::GE_VRS_RATE>() != 0),
              "variable-rate shading");
    const auto grid = registers.get<reg::PA_SU_VTX_CNTL>();
    refuse_if(!grid.pix_center || grid.quant_mode != reg::QUANT_MODE::X_16_8_FIXED_POINT_1_256TH,
              "a grid other than 1/256 of a pixel with centres at halves (PA_SU_VTX_CNTL)");
    runtime::SetupState setup;
    decode_clipping(registers, setup);
    setup.draws_rectangles =
        registers.get<reg::VGT_PRIMITIVE_TYPE>().prim_type == reg::VGT_DI_PRIM_TYPE::DI_PT_RECTLIST;
    setup.front_is_clockwise = registers.get<reg::PA_SU_SC_MODE_CNTL>().face;
    setup.front = decode_face(registers, false);
    setup.back = decode_face(registers, true);
    decode_points_and_lines(registers, setup);
    setup.rules.samples = decode_samples(registers, samples);
    return setup;
}

} // namespace tepui::amd_device

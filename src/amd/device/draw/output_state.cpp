// The registers of the colour block (CB) and the depth block (DB). Surfaces are never compressed here, so the modes
// that decompress one have nothing to do.
#include "amd/device/draw/state.h"

#include "util/bits.h"

namespace tepui::amd_device {
namespace {

using runtime::Layout;
using runtime::Numeric;
using runtime::Swizzle;

// From the registers of one colour target to those of the next.
constexpr uint32_t color_target_words = reg::CB_COLOR1_BASE::address - reg::CB_COLOR0_BASE::address;

// The hardware names channels from the highest bit down.
Layout color_layout(uint32_t format) {
    using Format = reg::ColorFormat;
    switch (format) {
    case Format::COLOR_8: return Layout::R8;
    case Format::COLOR_16: return Layout::R16;
    case Format::COLOR_32: return Layout::R32;
    case Format::COLOR_8_8: return Layout::RG8;
    case Format::COLOR_16_16: return Layout::RG16;
    case Format::COLOR_32_32: return Layout::RG32;
    case Format::COLOR_5_6_5: return Layout::R5G6B5;
    case Format::COLOR_10_11_11: return Layout::RG11B10;
    case Format::COLOR_5_9_9_9: return Layout::RGB9E5;
    case Format::COLOR_4_4_4_4: return Layout::RGBA4;
    case Format::COLOR_1_5_5_5: return Layout::RGB5A1;
    case Format::COLOR_5_5_5_1: return Layout::R1GBA5;
    case Format::COLOR_8_8_8_8: return Layout::RGBA8;
    case Format::COLOR_2_10_10_10: return Layout::RGB10A2;
    case Format::COLOR_10_10_10_2: return Layout::R2GBA10;
    case Format::COLOR_16_16_16_16: return Layout::RGBA16;
    case Format::COLOR_32_32_32_32: return Layout::RGBA32;
    default: refuse_value("CB_COLOR_INFO.FORMAT", format);
    }
}

// RDNA3 has moved the fields of these two registers that it keeps. Here they are put back.
reg::CB_COLOR0_INFO color_info(const Registers& registers, unsigned target) {
    const uint32_t word = registers.word<reg::CB_COLOR0_INFO>(color_target_words * target);
    auto info = std::bit_cast<reg::CB_COLOR0_INFO>(word);
    if (registers.are_rdna3()) {
        info.format = std::bit_cast<reg::rdna3::CB_COLOR0_INFO>(word).format;
        info.endian = 0;
        info.dcc_enable = registers.get<reg::rdna3::CB_COLOR0_FDCC_CONTROL>(color_target_words * target).fdcc_enable;
    }
    return info;
}

reg::CB_COLOR0_ATTRIB color_attributes(const Registers& registers, unsigned target) {
    if (!registers.are_rdna3())
        return registers.get<reg::CB_COLOR0_ATTRIB>(color_target_words * target);
    const auto moved = registers.get<reg::rdna3::CB_COLOR0_ATTRIB>(color_target_words * target);
    return {.num_fragments = moved.num_fragments, .force_dst_alpha_1 = moved.force_dst_alpha_1};
}

runtime::Format color_format(reg::CB_COLOR0_INFO info) {
    constexpr std::array numerics{Numeric::Unorm, Numeric::Snorm, Numeric::Uscaled, Numeric::Sscaled,
                                  Numeric::Uint,  Numeric::Sint,  Numeric::Srgb,    Numeric::Float};
    const runtime::Format format{color_layout(info.format), numerics[info.number_type]};
    const unsigned bits = format.info().bits[0];
    const bool is_only_float = format.layout == Layout::RG11B10 || format.layout == Layout::RGB9E5;
    if (format.numeric >= Numeric::Uscaled || (format.numeric == Numeric::Srgb && bits != 8) ||
        (format.numeric == Numeric::Float ? bits < 16 && !is_only_float : is_only_float))
        refuse_value("with this format, CB_COLOR_INFO.NUMBER_TYPE", info.number_type);
    return format;
}

// By the count of stored channels and COMP_SWAP: the shader's channel that each stored one holds.
constexpr const char* channel_orders[4][4] = {
    {"r", "g", "b", "a"}, {"rg", "ra", "gr", "ar"}, {"rgb", "rga", "bgr", "agr"}, {"rgba", "bgra", "abgr", "argb"}};

std::array<Swizzle, 4> color_swizzle(runtime::Format format, uint32_t swap) {
    std::array swizzle{Swizzle::Zero, Swizzle::Zero, Swizzle::Zero, Swizzle::One};
    const std::string_view order = channel_orders[format.channels() - 1][swap];
    for (size_t stored = 0; stored < order.size(); ++stored)
        swizzle[std::string_view("rgba").find(order[stored])] = Swizzle(stored);
    return swizzle;
}

// `Op` has the generation's numbers.
template <typename Op>
runtime::BlendFactor blend_factor(uint32_t factor) {
    using Source = runtime::BlendSource;
    // Each is followed by one minus itself.
    constexpr std::pair<uint32_t, Source> factors[] = {{Op::BLEND_ZERO, Source::Zero},
                                                       {Op::BLEND_SRC_COLOR, Source::SourceColor},
                                                       {Op::BLEND_SRC_ALPHA, Source::SourceAlpha},
                                                       {Op::BLEND_DST_ALPHA, Source::TargetAlpha},
                                                       {Op::BLEND_DST_COLOR, Source::TargetColor},
                                                       {Op::BLEND_CONSTANT_COLOR, Source::ConstantColor},
                                                       {Op::BLEND_SRC1_COLOR, Source::SecondColor},
                                                       {Op::BLEND_SRC1_ALPHA, Source::SecondAlpha},
                                                       {Op::BLEND_CONSTANT_ALPHA, Source::ConstantAlpha}};
    for (const auto& [value, source] : factors)
        if (factor - value <= 1)
            return {source, factor != value};
    if (factor != Op::BLEND_SRC_ALPHA_SATURATE)
        refuse_value("a factor of CB_BLEND_CONTROL", factor);
    return {Source::SourceAlphaSaturate};
}

runtime::BlendEquation blend_equation(const Registers& registers, uint32_t function, uint32_t source, uint32_t target) {
    using Op = runtime::BlendOp;
    constexpr std::array ops{Op::Add, Op::Subtract, Op::Min, Op::Max, Op::ReverseSubtract};
    if (function >= ops.size())
        refuse_value("a function of CB_BLEND_CONTROL", function);
    const auto factor = registers.are_rdna3() ? blend_factor<reg::rdna3::BlendOp> : blend_factor<reg::BlendOp>;
    return {ops[function], factor(source), factor(target)};
}

runtime::Blend decode_blend(const Registers& registers, reg::CB_BLEND0_CONTROL control) {
    runtime::Blend blend;
    blend.color = blend.alpha =
        blend_equation(registers, control.color_comb_fcn, control.color_srcblend, control.color_destblend);
    if (control.separate_alpha_blend)
        blend.alpha =
            blend_equation(registers, control.alpha_comb_fcn, control.alpha_srcblend, control.alpha_destblend);
    for (unsigned i = 0; i < 4; ++i)
        blend.constant[i] = registers.real<reg::CB_BLEND_RED>(i);
    return blend;
}

runtime::StencilOp stencil_op(uint32_t op) {
    using Op = reg::StencilOp;
    using runtime::StencilOp;
    switch (op) {
    case Op::STENCIL_KEEP: return StencilOp::Keep;
    case Op::STENCIL_ZERO: return StencilOp::Zero;
    case Op::STENCIL_REPLACE_TEST: return StencilOp::Replace;
    case Op::STENCIL_ADD_CLAMP: return StencilOp::Increment;
    case Op::STENCIL_SUB_CLAMP: return StencilOp::Decrement;
    case Op::STENCIL_INVERT: return StencilOp::Invert;
    case Op::STENCIL_ADD_WRAP: return StencilOp::IncrementWrap;
    case Op::STENCIL_SUB_WRAP: return StencilOp::DecrementWrap;
    default: refuse_value("an operation of DB_STENCIL_CONTROL", op);
    }
}

runtime::StencilState decode_stencil(const Registers& registers, bool back) {
    const auto control = registers.get<reg::DB_DEPTH_CONTROL>();
    const auto values = registers.get<reg::DB_STENCILREFMASK>(back ? 1 : 0);
    refuse_if(values.stencilopval != 1, "a stencil step other than 1 (DB_STENCILREFMASK.STENCILOPVAL)");
    const auto op = [&](unsigned field) {
        return stencil_op(get_field(registers.word<reg::DB_STENCIL_CONTROL>(), 4 * (field + (back ? 3 : 0)), 4));
    };
    return {.compare = runtime::Compare(back ? control.stencilfunc_bf : control.stencilfunc),
            .on_fail = op(0),
            .on_depth_fail = op(2),
            .on_pass = op(1),
            .reference = uint8_t(values.stenciltestval),
            .compare_mask = uint8_t(values.stencilmask),
            .write_mask = uint8_t(registers.get<reg::DB_DEPTH_VIEW>().stencil_read_only ? 0 : values.stencilwritemask)};
}

} // namespace

// RDNA3 takes it from there whenever the export has room for it.
bool takes_alpha_with_depth(const Registers& registers) {
    const uint32_t format = registers.get<reg::SPI_SHADER_Z_FORMAT>().z_export_format;
    const bool has_room = format == reg::SPI_SHADER_EX_FORMAT::SPI_SHADER_32_AR ||
                          format == reg::SPI_SHADER_EX_FORMAT::SPI_SHADER_32_ABGR;
    return registers.get<reg::DB_SHADER_CONTROL>().coverage_to_mask_enable || (registers.are_rdna3() && has_room);
}

OutputState::OutputState(const Gpu& gpu, const Registers& registers) : gpu_(gpu), registers_(registers) {
    decode_colors();
    decode_depth_stencil();
    draw.setup = decode_setup(registers, samples_);
    draw.samples = samples_ != 0 ? samples_ : draw.setup.rules.samples.count;
    decode_pixel_control();
}

runtime::Attachment OutputState::attach(uint64_t base, rdna::ImageShape shape, runtime::Format format, unsigned level,
                                        uint32_t first_slice, uint32_t last_slice) {
    if (level >= shape.levels || last_slice < first_slice || shape.samples > runtime::max_samples)
        fail(ErrorKind::Fault, "a target's view has level {} of {}, slices {} to {}, and {} samples", level,
             shape.levels, first_slice, last_slice, shape.samples);
    shape.element_bytes = format.bytes();
    const rdna::ImageLayout& layout = layouts_[layout_count_++] = rdna::lay_out_image(base, shape, gpu_.images);
    const bool is_resolved_to = draw.colors[0] && draw.colors[0]->write_mask == 0;
    refuse_if(samples_ != 0 && samples_ != shape.samples && !is_resolved_to,
              "drawing to targets with different sample counts");
    samples_ = std::max<unsigned>(samples_, shape.samples);
    return {{.address = layout.address, .format = format, .samples = shape.samples, .placement = &layout},
            uint8_t(level),
            first_slice,
            last_slice - first_slice + 1};
}

runtime::Attachment OutputState::color_attachment(unsigned target) {
    const uint32_t distance = color_target_words * target;
    const auto info = color_info(registers_, target);
    const auto view = registers_.get<reg::CB_COLOR0_VIEW>(distance);
    const auto attributes = color_attributes(registers_, target);
    const auto size = registers_.get<reg::CB_COLOR0_ATTRIB2>(target);
    const auto tiling = registers_.get<reg::CB_COLOR0_ATTRIB3>(target);
    refuse_if(info.dcc_enable || info.compression || info.fast_clear, "a compressed colour target (DCC, FMASK, CMASK)");
    refuse_if(info.endian != 0, "CB_COLOR_INFO.ENDIAN");
    constexpr uint32_t resource_3d = 2;
    const rdna::ImageShape shape{.swizzle_mode = uint8_t(tiling.color_sw_mode),
                                 .is_3d = tiling.resource_type == resource_3d,
                                 .samples = uint8_t(1U << attributes.num_fragments),
                                 .levels = uint8_t(size.max_mip + 1),
                                 .width = size.mip0_width + 1U,
                                 .height = size.mip0_height + 1U};
    const uint64_t base =
        address_in(registers_.word<reg::CB_COLOR0_BASE>(distance), registers_.word<reg::CB_COLOR0_BASE_EXT>(target));
    runtime::Attachment attachment =
        attach(base, shape, color_format(info), view.mip_level, view.slice_start, view.slice_max);
    attachment.texture.swizzle = color_swizzle(attachment.texture.format, info.comp_swap);
    if (attributes.force_dst_alpha_1)
        attachment.texture.swizzle[3] = Swizzle::One;
    return attachment;
}

void OutputState::decode_colors() {
    const auto control = registers_.get<reg::CB_COLOR_CONTROL>();
    if (control.mode == reg::CBMode::CB_RESOLVE && !registers_.are_rdna3()) {
        draw.colors[0] = {color_attachment(0), 0};
        draw.resolve_target = color_attachment(1);
        return;
    }
    if (control.mode >= (registers_.are_rdna3() ? uint32_t{reg::rdna3::CBMode::CB_RESERVED} : reg::CBMode::CB_RESERVED))
        refuse_value("CB_COLOR_CONTROL.MODE", control.mode);
    refuse_if(control.degamma_enable, "CB_COLOR_CONTROL.DEGAMMA_ENABLE");
    refuse_if(control.rop3 >> 4 != (control.rop3 & 15), "a pattern in CB_COLOR_CONTROL.ROP3");
    const uint32_t masks = registers_.word<reg::CB_TARGET_MASK>() & registers_.word<reg::CB_SHADER_MASK>();
    for (unsigned i = 0; i < runtime::max_color_targets && control.mode == reg::CBMode::CB_NORMAL; ++i) {
        const auto info = color_info(registers_, i);
        if (get_field(masks, 4 * i, 4) == 0 || info.format == reg::ColorFormat::COLOR_INVALID)
            continue;
        runtime::ColorTarget target{color_attachment(i), uint8_t(get_field(masks, 4 * i, 4))};
        const auto blend = registers_.get<reg::CB_BLEND0_CONTROL>(i);
        if (control.rop3 != reg::ROP3::ROP3_COPY && !blend.disable_rop3)
            target.logic_op = control.rop3 & 15;
        else if (blend.enable && !info.blend_bypass)
            target.blend = decode_blend(registers_, blend);
        draw.colors[i] = target;
        runs_pixel_shader = true;
        // The second source takes the place of every other target.
        if (target.blend && target.blend->has_second_source())
            break;
    }
}

void OutputState::decode_depth_stencil() {
    const auto control = registers_.get<reg::DB_DEPTH_CONTROL>();
    const auto render = registers_.get<reg::DB_RENDER_CONTROL>();
    const auto depth = registers_.get<reg::DB_Z_INFO>();
    const auto stencil = registers_.get<reg::DB_STENCIL_INFO>();
    const auto view = registers_.get<reg::DB_DEPTH_VIEW>();
    const bool has_depth = depth.format != reg::ZFormat::Z_INVALID, has_stencil = stencil.format != 0;
    if (!has_depth && !has_stencil)
        return;
    refuse_if(depth.tile_surface_enable, "a depth target with HTILE");
    refuse_if(render.depth_clear_enable || render.stencil_clear_enable, "a fast clear (DB_RENDER_CONTROL)");
    refuse_if(render.depth_copy || render.stencil_copy, "copying depth to colour (DB_RENDER_CONTROL)");
    refuse_if(depth.format == reg::ZFormat::Z_24, "24-bit depth");
    refuse_if(control.enable_color_writes_on_depth_fail || control.disable_color_writes_on_depth_pass,
              "a colour write that goes against the depth test (DB_DEPTH_CONTROL)");
    // The stencil's registers follow the depth's.
    const auto plane = [&](unsigned distance, uint32_t swizzle_mode, runtime::Format format) {
        const auto size = registers_.get<reg::DB_DEPTH_SIZE_XY>();
        const uint64_t base = address_in(registers_.word<reg::DB_Z_READ_BASE>(distance),
                                         registers_.word<reg::DB_Z_READ_BASE_HI>(distance));
        refuse_if(base != address_in(registers_.word<reg::DB_Z_WRITE_BASE>(distance),
                                     registers_.word<reg::DB_Z_WRITE_BASE_HI>(distance)),
                  "reading depth or stencil from one surface and writing it to another");
        const rdna::ImageShape shape{.swizzle_mode = uint8_t(swizzle_mode),
                                     .samples = uint8_t(1U << depth.num_samples),
                                     .levels = uint8_t(depth.maxmip + 1),
                                     .width = size.x_max + 1U,
                                     .height = size.y_max + 1U};
        return attach(base, shape, format, view.mipid, view.slice_start | view.slice_start_hi << 11,
                      view.slice_max | view.slice_max_hi << 11);
    };
    runtime::DepthStencilState& tests = draw.tests;
    if (has_depth && (control.z_enable || control.depth_bounds_enable)) {
        const bool is_float = depth.format == reg::ZFormat::Z_32_FLOAT;
        draw.depth = plane(0, depth.sw_mode,
                           is_float ? runtime::Format{Layout::R32, Numeric::Float} : runtime::Format{Layout::R16});
        tests.depth_compare = control.z_enable ? runtime::Compare(control.zfunc) : runtime::Compare::Always;
        tests.writes_depth = control.z_enable && control.z_write_enable && !view.z_read_only;
        tests.tests_bounds = control.depth_bounds_enable;
        const auto bound = [&](uint32_t bits) {
            return is_float ? bits : runtime::encode_depth(runtime::DepthFormat::Unorm16, as_float(bits));
        };
        tests.least_depth = bound(registers_.word<reg::DB_DEPTH_BOUNDS_MIN>());
        tests.most_depth = bound(registers_.word<reg::DB_DEPTH_BOUNDS_MAX>());
    }
    if (has_stencil && control.stencil_enable) {
        draw.stencil = plane(1, stencil.sw_mode, {Layout::R8, Numeric::Uint});
        tests.tests_stencil = true;
        tests.front = decode_stencil(registers_, false);
        tests.back = decode_stencil(registers_, control.backface_enable);
    }
}

void OutputState::decode_pixel_control() {
    const auto control = registers_.get<reg::DB_SHADER_CONTROL>();
    refuse_if(control.stencil_op_val_export_enable, "DB_SHADER_CONTROL.STENCIL_OP_VAL_EXPORT_ENABLE");
    runtime::FragmentTraits& shader = draw.shader;
    shader.wave_quads = registers_.get<reg::SPI_PS_IN_CONTROL>().ps_w32_en ? 8 : 16;
    if (registers_.get<reg::PA_SC_MODE_CNTL_1>().ps_iter_sample)
        shader.invocations_per_pixel =
            std::min(1U << registers_.get<reg::DB_EQAA>().ps_iter_samples, draw.setup.rules.samples.count);
    shader.forces_early_tests = control.depth_before_shader;
    // Late tests also let a shader read the depths that its own fragments are about to replace.
    shader.may_discard = control.kill_enable || control.z_order == reg::ZOrder::LATE_Z;
    shader.has_side_effects = control.exec_on_noop || control.exec_on_hier_fail;
    shader.writes_depth = control.z_export_enable;
    shader.writes_stencil = control.stencil_test_val_export_enable;
    shader.writes_sample_mask = control.mask_export_enable;
    // Samples of one pixel that different primitives cover must not be in an ordered section together.
    shader.mixes_primitives = !control.primitive_ordered_pixel_shader;

    const uint32_t mask = registers_.word<reg::PA_SC_AA_MASK_X0Y0_X1Y0>();
    refuse_if(mask >> 16 != (mask & 0xffff) || mask != registers_.word<reg::PA_SC_AA_MASK_X0Y1_X1Y1>(),
              "a sample mask that differs between pixels");
    draw.sample_mask = uint8_t(mask);
    const bool is_integer = draw.colors[0] && draw.colors[0]->attachment.texture.format.is_integer();
    const bool has_alpha = takes_alpha_with_depth(registers_) || (registers_.word<reg::CB_SHADER_MASK>() & 8) != 0;
    draw.alpha_to_coverage = registers_.get<reg::DB_ALPHA_TO_MASK>().alpha_to_mask_enable &&
                             !control.alpha_to_mask_disable && has_alpha && !is_integer;
    counts_samples = registers_.get<reg::DB_COUNT_CONTROL>().zpass_enable != 0;

    // The hardware launches no pixel wave whose work nothing would see.
    runs_pixel_shader |= control.kill_enable || shader.has_side_effects || shader.writes_depth ||
                         shader.writes_stencil || shader.writes_sample_mask || draw.alpha_to_coverage;
    const bool is_disabled = registers_.are_rdna3() ? registers_.get<reg::rdna3::DB_RENDER_CONTROL>().ps_invoke_disable
                                                    : registers_.get<reg::DB_RENDER_CONTROL>().ps_invoke_disable;
    runs_pixel_shader &= !draw.resolve_target && !is_disabled;
}

} // namespace tepui::amd_device

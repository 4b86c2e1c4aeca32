// RB, when it renders straight to memory: colour targets and blending, and the depth and stencil buffers and tests.
// Dithering is left out, which OpenGL and Vulkan both allow.
#include "freedreno/device/draw/draw_state.h"

#include "freedreno/device/registers.h"
#include "freedreno/simulator/formats.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

// Odd numbers are one minus the even one before them.
runtime::BlendFactor decode_blend_factor(uint32_t factor) {
    using enum runtime::BlendSource;
    const bool one_minus = factor % 2 != 0;
    switch (factor) {
    case reg::FACTOR_ZERO:
    case reg::FACTOR_ONE: return {Zero, one_minus};
    case reg::FACTOR_SRC_COLOR:
    case reg::FACTOR_ONE_MINUS_SRC_COLOR: return {SourceColor, one_minus};
    case reg::FACTOR_SRC_ALPHA:
    case reg::FACTOR_ONE_MINUS_SRC_ALPHA: return {SourceAlpha, one_minus};
    case reg::FACTOR_DST_COLOR:
    case reg::FACTOR_ONE_MINUS_DST_COLOR: return {TargetColor, one_minus};
    case reg::FACTOR_DST_ALPHA:
    case reg::FACTOR_ONE_MINUS_DST_ALPHA: return {TargetAlpha, one_minus};
    case reg::FACTOR_CONSTANT_COLOR:
    case reg::FACTOR_ONE_MINUS_CONSTANT_COLOR: return {ConstantColor, one_minus};
    case reg::FACTOR_CONSTANT_ALPHA:
    case reg::FACTOR_ONE_MINUS_CONSTANT_ALPHA: return {ConstantAlpha, one_minus};
    case reg::FACTOR_SRC_ALPHA_SATURATE: return {SourceAlphaSaturate};
    case reg::FACTOR_SRC1_COLOR:
    case reg::FACTOR_ONE_MINUS_SRC1_COLOR: return {SecondColor, one_minus};
    case reg::FACTOR_SRC1_ALPHA:
    case reg::FACTOR_ONE_MINUS_SRC1_ALPHA: return {SecondAlpha, one_minus};
    default: fail(ErrorKind::Fault, "RB_MRT_BLEND_CONTROL has the unknown factor {}", factor);
    }
}

runtime::Blend decode_blend(const Words& registers, unsigned target) {
    const auto equation = [&](Field op, Field source, Field stored) {
        // The runtime has the operations in the hardware's order.
        const uint32_t number = registers.get(op, target);
        if (number > reg::BLEND_MAX_DST_SRC)
            fail(ErrorKind::Fault, "RB_MRT_BLEND_CONTROL has the unknown operation {}", number);
        return runtime::BlendEquation{runtime::BlendOp(number), decode_blend_factor(registers.get(source, target)),
                                      decode_blend_factor(registers.get(stored, target))};
    };
    return {equation(reg::RB_MRT_BLEND_CONTROL_RGB_BLEND_OPCODE, reg::RB_MRT_BLEND_CONTROL_RGB_SRC_FACTOR,
                     reg::RB_MRT_BLEND_CONTROL_RGB_DEST_FACTOR),
            equation(reg::RB_MRT_BLEND_CONTROL_ALPHA_BLEND_OPCODE, reg::RB_MRT_BLEND_CONTROL_ALPHA_SRC_FACTOR,
                     reg::RB_MRT_BLEND_CONTROL_ALPHA_DEST_FACTOR),
            {registers.real(reg::RB_BLEND_RED_F32), registers.real(reg::RB_BLEND_GREEN_F32),
             registers.real(reg::RB_BLEND_BLUE_F32), registers.real(reg::RB_BLEND_ALPHA_F32)}};
}

// The runtime numbers comparisons and stencil operations as the hardware does.
runtime::StencilState decode_stencil_face(const Words& registers, const std::array<Field, 7>& fields) {
    const auto get = [&](unsigned i) { return uint8_t(registers.get(fields[i])); };
    return {runtime::Compare(get(0)),
            runtime::StencilOp(get(1)),
            runtime::StencilOp(get(2)),
            runtime::StencilOp(get(3)),
            get(4),
            get(5),
            get(6)};
}

// The seventh generation has a bit for each buffer that lies in memory, and marks compression beside each format.
void check_direct_rendering(const Words& registers) {
    constexpr uint32_t all_buffers = 0x3ff;
    const bool is_seventh = registers.generation() >= 7;
    const bool is_direct = is_seventh ? registers.get(reg::RB_UNKNOWN_8812) == all_buffers
                                      : registers.get(reg::RB_BIN_CONTROL_BUFFERS_LOCATION) == reg::BUFFERS_IN_SYSMEM;
    if (!is_direct || registers.is_set(reg::RB_WINDOW_OFFSET))
        fail(ErrorKind::Fault, "{} asks for rendering in tile memory, which the simulator does not model",
             is_seventh ? "RB_UNKNOWN_8812" : "RB_BIN_CONTROL");
    if (!is_seventh &&
        (registers.is_set(reg::RB_RENDER_CNTL_FLAG_DEPTH) || registers.is_set(reg::RB_RENDER_CNTL_FLAG_MRTS)))
        fail(ErrorKind::Fault, "RB_RENDER_CNTL asks for compression (UBWC), which the simulator does not model");
}

} // namespace

RenderTargets::RenderTargets(const Words& registers, const Core& core, runtime::DrawState& state)
    : registers_(registers), state_(state) {
    check_direct_rendering(registers);
    state.samples = 1U << registers.get(reg::RB_DEST_MSAA_CNTL_SAMPLES);
    if (state.samples > core.max_samples)
        fail(ErrorKind::Fault, "RB_DEST_MSAA_CNTL asks for {} samples, and the most is {}", state.samples,
             core.max_samples);
    state.sample_mask = uint8_t(registers.get(reg::RB_BLEND_CNTL_SAMPLE_MASK));
    state.alpha_to_coverage = registers.is_set(reg::RB_BLEND_CNTL_ALPHA_TO_COVERAGE);
    state.alpha_to_one = registers.is_set(reg::RB_BLEND_CNTL_ALPHA_TO_ONE);
    // The second colour is then a source of blending, and not a target's.
    const unsigned most = registers.is_set(reg::RB_BLEND_CNTL_DUAL_COLOR_IN_ENABLE) ? 1 : runtime::max_color_targets;
    for (unsigned target = 0; target < std::min(registers.get(reg::RB_FS_OUTPUT_CNTL1_MRT), most); ++target)
        decode_color(target);
    // A blit leaves the registers of the buffers as the last render pass set them.
    if (registers.is_set(reg::RB_DEPTH_CNTL_Z_TEST_ENABLE) || registers.is_set(reg::RB_DEPTH_CNTL_Z_BOUNDS_ENABLE) ||
        registers.is_set(reg::RB_STENCIL_CONTROL_STENCIL_ENABLE))
        decode_depth();
    decode_stencil();
}

runtime::Attachment RenderTargets::attach(uint64_t address, runtime::Format format, const ImageLayout& layout) {
    const uint32_t layers = registers_.get(reg::GRAS_MAX_LAYER_INDEX) + 1;
    const runtime::Texture texture{
        .address = address, .format = format, .is_array = true, .layers = layers, .samples = uint8_t(state_.samples)};
    return {.texture = images_.emplace_back(texture, layout).texture(), .layers = layers};
}

void RenderTargets::decode_color(unsigned target) {
    const auto get = [&](Field field) { return registers_.get(field, target); };
    const uint32_t write_mask =
        get(reg::RB_MRT_CONTROL_COMPONENT_ENABLE) & registers_.get(reg::RB_RENDER_COMPONENTS) >> 4 * target;
    // turnip gives a missing attachment the format 0.
    const uint32_t number = get(reg::RB_MRT_BUF_INFO_COLOR_FORMAT);
    if (write_mask == 0 || number == 0 || number == reg::FMT6_NONE)
        return;

    if (get(reg::RB_MRT_BUF_INFO_LOSSLESSCOMPEN) != 0)
        fail_compression();
    const uint32_t tile_mode = get(reg::RB_MRT_BUF_INFO_COLOR_TILE_MODE);
    const bool is_srgb = (registers_.get(reg::RB_SRGB_CNTL) >> target & 1) != 0;
    const runtime::Format format =
        written_format_of(number, get(reg::RB_MRT_BUF_INFO_COLOR_SWAP), is_srgb, tile_mode != reg::TILE6_LINEAR,
                          get(reg::RB_MRT_BUF_INFO_MUTABLEEN) != 0);
    runtime::ColorTarget color{.attachment = attach(registers_.address(reg::RB_MRT_BASE, target), format,
                                                    {tile_mode, get(reg::RB_MRT_PITCH), get(reg::RB_MRT_ARRAY_PITCH)}),
                               .write_mask = uint8_t(write_mask)};
    // A logic operation turns blending off, even for the formats that it does not act on.
    if (get(reg::RB_MRT_CONTROL_ROP_ENABLE) != 0) {
        if (format.numeric != runtime::Numeric::Float && format.numeric != runtime::Numeric::Srgb)
            color.logic_op = uint8_t(get(reg::RB_MRT_CONTROL_ROP_CODE));
    } else if (get(reg::RB_MRT_CONTROL_BLEND) != 0) {
        color.blend = decode_blend(registers_, target);
    }
    state_.colors[target] = color;
}

// Depth and stencil buffers are always tiled.
void RenderTargets::decode_depth() {
    using runtime::DepthFormat, runtime::Layout, runtime::Numeric;
    const uint32_t number = registers_.get(reg::RB_DEPTH_BUFFER_INFO_DEPTH_FORMAT);
    const uint64_t address = registers_.address(reg::RB_DEPTH_BUFFER_BASE);
    // freedreno describes a buffer of stencil alone as one whose depth has no address.
    if (number == reg::DEPTH6_NONE || address == 0)
        return;
    if (registers_.is_set(reg::RB_DEPTH_BUFFER_INFO_LOSSLESSCOMPEN))
        fail_compression();
    const auto [format, encoding] = [number]() -> std::pair<runtime::Format, DepthFormat> {
        switch (number) {
        case reg::DEPTH6_16: return {{Layout::R16, Numeric::Unorm}, DepthFormat::Unorm16};
        case reg::DEPTH6_24_8: return {{Layout::R24X8, Numeric::Unorm}, DepthFormat::Unorm24};
        case reg::DEPTH6_32: return {{Layout::R32, Numeric::Float}, DepthFormat::Float32};
        default: fail(ErrorKind::Fault, "RB_DEPTH_BUFFER_INFO has the unknown format {}", number);
        }
    }();
    state_.depth = attach(
        address, format,
        {reg::TILE6_3, registers_.get(reg::RB_DEPTH_BUFFER_PITCH), registers_.get(reg::RB_DEPTH_BUFFER_ARRAY_PITCH)});

    runtime::DepthStencilState& tests = state_.tests;
    if (registers_.is_set(reg::RB_DEPTH_CNTL_Z_TEST_ENABLE)) {
        tests.depth_compare = runtime::Compare(registers_.get(reg::RB_DEPTH_CNTL_ZFUNC));
        tests.writes_depth = registers_.is_set(reg::RB_DEPTH_CNTL_Z_WRITE_ENABLE);
    }
    tests.tests_bounds = registers_.is_set(reg::RB_DEPTH_CNTL_Z_BOUNDS_ENABLE);
    tests.least_depth = runtime::encode_depth(encoding, registers_.real(reg::RB_Z_BOUNDS_MIN));
    tests.most_depth = runtime::encode_depth(encoding, registers_.real(reg::RB_Z_BOUNDS_MAX));
}

void RenderTargets::decode_stencil() {
    if (!registers_.is_set(reg::RB_STENCIL_CONTROL_STENCIL_ENABLE))
        return;
    if (registers_.is_set(reg::RB_STENCIL_INFO_SEPARATE_STENCIL)) {
        state_.stencil =
            attach(registers_.address(reg::RB_STENCIL_BUFFER_BASE), {runtime::Layout::R8, runtime::Numeric::Uint},
                   {reg::TILE6_3, registers_.get(reg::RB_STENCIL_BUFFER_PITCH),
                    registers_.get(reg::RB_STENCIL_BUFFER_ARRAY_PITCH)});
    } else if (registers_.get(reg::RB_DEPTH_BUFFER_INFO_DEPTH_FORMAT) == reg::DEPTH6_24_8) {
        state_.stencil = state_.depth;
        state_.stencil_byte = 3;
    }

    runtime::DepthStencilState& tests = state_.tests;
    tests.tests_stencil = true;
    tests.front = tests.back = decode_stencil_face(
        registers_, {reg::RB_STENCIL_CONTROL_FUNC, reg::RB_STENCIL_CONTROL_FAIL, reg::RB_STENCIL_CONTROL_ZFAIL,
                     reg::RB_STENCIL_CONTROL_ZPASS, reg::RB_STENCILREF_REF, reg::RB_STENCILMASK_MASK,
                     reg::RB_STENCILWRMASK_WRMASK});
    if (registers_.is_set(reg::RB_STENCIL_CONTROL_STENCIL_ENABLE_BF))
        tests.back = decode_stencil_face(registers_, {reg::RB_STENCIL_CONTROL_FUNC_BF, reg::RB_STENCIL_CONTROL_FAIL_BF,
                                                      reg::RB_STENCIL_CONTROL_ZFAIL_BF,
                                                      reg::RB_STENCIL_CONTROL_ZPASS_BF, reg::RB_STENCILREF_BFREF,
                                                      reg::RB_STENCILMASK_BFMASK, reg::RB_STENCILWRMASK_BFWRMASK});
}

} // namespace tepui::adreno

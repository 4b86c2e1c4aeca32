// Turns the mode configuration packets into a FrameConfig, and checks that the tile buffer has room for it.
#include "broadcom/device/rendering/frame_config.h"

#include <cstring>

#include "broadcom/device/binning/bins.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

using cle::InternalType;
using cle::RenderTargetClamp;
using runtime::Layout;
using runtime::Numeric;

constexpr uint32_t max_tile_side = 64;
// 7.1 can lend its depth memory to the colour targets.
constexpr uint32_t max_tile_color_bytes = 32 * 1024;

runtime::Format internal_format(InternalType type, cle::InternalBpp bpp) {
    const auto by_bpp = [bpp](Layout one_word, Layout two_words, Layout four_words) {
        return bpp == cle::InternalBpp::Bpp32 ? one_word : bpp == cle::InternalBpp::Bpp64 ? two_words : four_words;
    };
    const Layout halves = by_bpp(Layout::RG16, Layout::RGBA16, Layout::RGBA16);
    const Layout words = by_bpp(Layout::R32, Layout::RG32, Layout::RGBA32);
    switch (type) {
    case InternalType::Type8i: return {Layout::RGBA8, Numeric::Sint};
    case InternalType::Type8ui: return {Layout::RGBA8, Numeric::Uint};
    case InternalType::Type8: return {Layout::RGBA8, Numeric::Unorm};
    case InternalType::Type16i: return {halves, Numeric::Sint};
    case InternalType::Type16ui: return {halves, Numeric::Uint};
    case InternalType::Type16f: return {halves, Numeric::Float};
    case InternalType::Type32i: return {words, Numeric::Sint};
    case InternalType::Type32ui: return {words, Numeric::Uint};
    case InternalType::Type32f: return {words, Numeric::Float};
    }
    fail(ErrorKind::Fault, "there is no internal type {}", unsigned(type));
}

runtime::ColorWrite target_of(InternalType type, cle::InternalBpp bpp, RenderTargetClamp clamp) {
    runtime::ColorWrite target{.format = internal_format(type, bpp), .wraps = clamp != RenderTargetClamp::Int};
    const bool is_half = type == InternalType::Type16f;
    if (type == InternalType::Type8 || (is_half && clamp == RenderTargetClamp::Norm))
        target.range = {0, 1};
    else if (is_half && clamp == RenderTargetClamp::Pos)
        target.range = runtime::FloatRange{};
    return target;
}

// 7.1 has one field for the two.
std::pair<InternalType, RenderTargetClamp> split_type_and_clamp(cle::RenderTargetTypeClamp both) {
    using Both = cle::RenderTargetTypeClamp;
    switch (both) {
    case Both::Clamp8i: return {InternalType::Type8i, RenderTargetClamp::None};
    case Both::Clamp16i: return {InternalType::Type16i, RenderTargetClamp::None};
    case Both::Clamp32i: return {InternalType::Type32i, RenderTargetClamp::None};
    case Both::Clamp8ui: return {InternalType::Type8ui, RenderTargetClamp::None};
    case Both::Clamp16ui: return {InternalType::Type16ui, RenderTargetClamp::None};
    case Both::Clamp32ui: return {InternalType::Type32ui, RenderTargetClamp::None};
    case Both::Clamp8: return {InternalType::Type8, RenderTargetClamp::None};
    case Both::Clamp16f: return {InternalType::Type16f, RenderTargetClamp::None};
    case Both::Clamp32f: return {InternalType::Type32f, RenderTargetClamp::None};
    case Both::Clamp8iClamped: return {InternalType::Type8i, RenderTargetClamp::Int};
    case Both::Clamp16iClamped: return {InternalType::Type16i, RenderTargetClamp::Int};
    case Both::Clamp32iClamped: return {InternalType::Type32i, RenderTargetClamp::Int};
    case Both::Clamp8uiClamped: return {InternalType::Type8ui, RenderTargetClamp::Int};
    case Both::Clamp16uiClamped: return {InternalType::Type16ui, RenderTargetClamp::Int};
    case Both::Clamp32uiClamped: return {InternalType::Type32ui, RenderTargetClamp::Int};
    case Both::Clamp16fClampNorm: return {InternalType::Type16f, RenderTargetClamp::Norm};
    case Both::Clamp16fClampPos: return {InternalType::Type16f, RenderTargetClamp::Pos};
    default: fail(ErrorKind::Fault, "the simulator does not model internal type and clamping {}", unsigned(both));
    }
}

runtime::DepthFormat internal_depth_format(cle::InternalDepthType type) {
    switch (type) {
    case cle::InternalDepthType::Depth32f: return runtime::DepthFormat::Float32;
    case cle::InternalDepthType::Depth24: return runtime::DepthFormat::Unorm24;
    case cle::InternalDepthType::Depth16: return runtime::DepthFormat::Unorm16;
    }
    fail(ErrorKind::Fault, "there is no internal depth type {}", unsigned(type));
}

} // namespace

bool FrameConfigReader::take(const cle::Packet& packet) {
    using Kind = cle::PacketKind;
    switch (packet.kind) {
    case Kind::TileRenderingModeCfgCommon: take_common(packet); return true;
    case Kind::TileRenderingModeCfgZsClearValues:
    case Kind::TileRenderingModeCfgColor:
    case Kind::TileRenderingModeCfgClearColorsPart1:
    case Kind::TileRenderingModeCfgClearColorsPart2:
    case Kind::TileRenderingModeCfgClearColorsPart3:
    case Kind::TileRenderingModeCfgRenderTargetPart1:
    case Kind::TileRenderingModeCfgRenderTargetPart2:
    case Kind::TileRenderingModeCfgRenderTargetPart3: break;
    default: return false;
    }
    if (!common_ || is_complete_)
        fail(ErrorKind::Fault,
             "it must come after the common configuration, and not after the Z and stencil clear values");

    if (packet.kind == Kind::TileRenderingModeCfgColor) {
        take_colors(packet.as<cle::TileRenderingModeCfgColor>());
    } else if (packet.kind == Kind::TileRenderingModeCfgClearColorsPart1) {
        const auto part = packet.as<cle::TileRenderingModeCfgClearColorsPart1>();
        set_clear_bytes(part.render_target_number, 0, 4, part.clear_color_low_32_bits);
        set_clear_bytes(part.render_target_number, 4, 3, part.clear_color_next_24_bits);
    } else if (packet.kind == Kind::TileRenderingModeCfgClearColorsPart2) {
        const auto part = packet.as<cle::TileRenderingModeCfgClearColorsPart2>();
        set_clear_bytes(part.render_target_number, 7, 4, part.clear_color_mid_low_32_bits);
        set_clear_bytes(part.render_target_number, 11, 3, part.clear_color_mid_high_24_bits);
    } else if (packet.kind == Kind::TileRenderingModeCfgClearColorsPart3) {
        const auto part = packet.as<cle::TileRenderingModeCfgClearColorsPart3>();
        set_clear_bytes(part.render_target_number, 14, 2, part.clear_color_high_16_bits);
    } else if (packet.kind == Kind::TileRenderingModeCfgRenderTargetPart1) {
        take_target(packet.as<cle::TileRenderingModeCfgRenderTargetPart1>());
    } else if (packet.kind == Kind::TileRenderingModeCfgRenderTargetPart2) {
        const auto part = packet.as<cle::TileRenderingModeCfgRenderTargetPart2>();
        set_clear_bytes(part.render_target_number, 4, 5, part.clear_color_mid_bits);
    } else if (packet.kind == Kind::TileRenderingModeCfgRenderTargetPart3) {
        const auto part = packet.as<cle::TileRenderingModeCfgRenderTargetPart3>();
        set_clear_bytes(part.render_target_number, 9, 7, part.clear_color_top_bits);
    } else {
        finish(packet.as<cle::TileRenderingModeCfgZsClearValues>());
    }
    return true;
}

const FrameConfig& FrameConfigReader::config() const {
    if (!is_complete_)
        fail(ErrorKind::Fault, "the mode configuration has not ended with the Z and stencil clear values");
    return config_;
}

void FrameConfigReader::take_common(const cle::Packet& packet) {
    if (common_)
        fail(ErrorKind::Fault, "the simulator does not model a second frame in one rendering list");
    const auto& common = common_.emplace(packet.as<cle::TileRenderingModeCfgCommon>());
    const bool is_42 = packet.version == 42;
    if (common.number_of_render_targets > (is_42 ? 4 : max_render_targets))
        fail(ErrorKind::Fault, "the tile buffer cannot hold {} render targets", common.number_of_render_targets);
    if (common.multisample_mode_4x && common.double_buffer_in_non_ms_mode)
        fail(ErrorKind::Fault, "a multisampled frame cannot be double-buffered");
    if (common.depth_buffer_disable)
        fail(ErrorKind::Fault, "the simulator does not model a disabled depth buffer");
    config_.width = common.image_width_pixels;
    config_.height = common.image_height_pixels;
    config_.samples = common.multisample_mode_4x ? 4 : 1;
    config_.double_buffered = common.double_buffer_in_non_ms_mode;
    config_.clears_depth_stencil = common.early_depth_stencil_clear || !is_42;
    config_.allows_early_z = !common.early_z_disable;
    config_.depth_format = internal_depth_format(common.internal_depth_type);
    if (is_42 && config_.depth_format == runtime::DepthFormat::Unorm16)
        config_.steps_per_offset_unit = 0x1p-8F;
    const auto [width, height] =
        is_42 ? implied_tile_size(common.number_of_render_targets, common.maximum_bpp_of_all_render_targets,
                                  common.multisample_mode_4x, common.double_buffer_in_non_ms_mode)
              : std::array{8U << common.log2_tile_width, 8U << common.log2_tile_height};
    if (std::max(width, height) > max_tile_side)
        fail(ErrorKind::Fault, "the tile buffer cannot hold {}x{} pixels", width, height);
    config_.tile_width = width;
    config_.tile_height = height;
}

void FrameConfigReader::take_colors(const cle::TileRenderingModeCfgColor& colors) {
    const auto set = [this](unsigned target, InternalType type, cle::InternalBpp bpp, RenderTargetClamp clamp) {
        if (target >= common_->number_of_render_targets)
            return;
        if (bpp > common_->maximum_bpp_of_all_render_targets)
            fail(ErrorKind::Fault, "render target {} has more bits than the frame's maximum", target);
        config_.targets[target] = target_of(type, bpp, clamp);
    };
    set(0, colors.render_target_0_internal_type, colors.render_target_0_internal_bpp, colors.render_target_0_clamp);
    set(1, colors.render_target_1_internal_type, colors.render_target_1_internal_bpp, colors.render_target_1_clamp);
    set(2, colors.render_target_2_internal_type, colors.render_target_2_internal_bpp, colors.render_target_2_clamp);
    set(3, colors.render_target_3_internal_type, colors.render_target_3_internal_bpp, colors.render_target_3_clamp);
}

// The stride counts the 128-bit words of two rows. A stride of 1 marks a target that is not in use.
void FrameConfigReader::take_target(const cle::TileRenderingModeCfgRenderTargetPart1& target) {
    const uint32_t number = target.render_target_number;
    if (target.stride == 1 || number >= common_->number_of_render_targets)
        return;
    const auto [type, clamp] = split_type_and_clamp(target.internal_type_and_clamping);
    config_.targets[number] = target_of(type, target.internal_bpp, clamp);
    if (target.stride * 2 < config_.tile_width * config_.words(number))
        fail(ErrorKind::Fault, "the rows of render target {} overlap, with a stride of {}", number, target.stride);
    set_clear_bytes(number, 0, 4, target.clear_color_low_bits);
}

void FrameConfigReader::set_clear_bytes(uint32_t target, unsigned first, unsigned count, uint64_t bytes) {
    if (target >= max_render_targets)
        fail(ErrorKind::Fault, "there is no render target {}", target);
    std::memcpy(reinterpret_cast<uint8_t*>(config_.clear_values[target].data()) + first, &bytes, count);
}

void FrameConfigReader::finish(const cle::TileRenderingModeCfgZsClearValues& values) {
    config_.clear_values[depth_buffer] = {runtime::encode_depth(config_.depth_format, values.z_clear_value)};
    config_.clear_values[stencil_buffer] = {values.stencil_clear_value};
    uint32_t bytes = 0;
    for (unsigned target = 0; target < max_render_targets; ++target)
        bytes += 4 * config_.words(target) * config_.samples * config_.tile_width * config_.tile_height;
    if (bytes > max_tile_color_bytes)
        fail(ErrorKind::Fault, "a tile's colours take {} bytes, and the tile buffer has {}", bytes,
             max_tile_color_bytes);
    is_complete_ = true;
}

} // namespace tepui::v3d_device

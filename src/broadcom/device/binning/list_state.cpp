#include "broadcom/device/binning/list_state.h"

#include "util/bits.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

// A packet carries the flags of one group of 24 varyings, and says what becomes of those above and below.
// The three such packets have the same fields in the same order.
template <typename FlagsPacket>
void set_varying_flags(const cle::Packet& packet, uint64_t& flags) {
    constexpr unsigned group_size = 24;
    const auto [group_flags, action_above, action_below, group] = packet.as<FlagsPacket>();
    const unsigned first = group * group_size;
    if (first >= qpu::max_varyings)
        fail(ErrorKind::Fault, "the flags start at varying {}, but there are only {}", first, qpu::max_varyings);
    const auto apply = [&](cle::VaryingFlagsAction action, uint64_t mask) {
        if (action != cle::VaryingFlagsAction::Unchanged)
            flags = action == cle::VaryingFlagsAction::Set ? flags | mask : flags & ~mask;
    };
    apply(action_below, low_mask(first));
    apply(action_above, ~low_mask(first + group_size));
    flags = (flags & ~(low_mask(group_size) << first)) | uint64_t{group_flags} << first;
}

void set_stencil(const cle::StencilCfg& stencil, DrawState& state) {
    if (stencil.front_config)
        state.front_stencil = stencil;
    if (stencil.back_config)
        state.back_stencil = stencil;
}

void set_blend(const cle::BlendCfg& blend, DrawState& state) {
    for_each_bit(blend.render_target_mask, [&](unsigned target) { state.blend[target] = blend; });
}

// Each version has its own unit, and its own pair of fields. The other pair is zero.
std::array<float, 2> half_size_in_pixels(const cle::ClipperXyScaling& scaling) {
    return {scaling.viewport_half_width_in_1_256th_of_pixel / 256 + scaling.viewport_half_width_in_1_64th_of_pixel / 64,
            scaling.viewport_half_height_in_1_256th_of_pixel / 256 +
                scaling.viewport_half_height_in_1_64th_of_pixel / 64};
}

std::array<float, 2> centre_in_pixels(const cle::ViewportOffset& offset) {
    constexpr int32_t coarse_pixels = 64;
    return {float(offset.coarse_x * coarse_pixels) + offset.fine_x,
            float(offset.coarse_y * coarse_pixels) + offset.fine_y};
}

template <typename ZPacket>
void set_z_transform(const cle::Packet& packet, ViewportState& viewport) {
    const auto transform = packet.as<ZPacket>();
    viewport.z_scale = transform.viewport_z_scale_zc_to_zs;
    viewport.z_offset = transform.viewport_z_offset_zc_to_zs;
}

} // namespace

bool set_draw_state(const cle::Packet& packet, DrawState& state) {
    using Kind = cle::PacketKind;
    switch (packet.kind) {
    case Kind::CfgBits: state.config = packet.as<cle::CfgBits>(); break;
    case Kind::ClipWindow: state.clip_window = packet.as<cle::ClipWindow>(); break;
    case Kind::ClipperZMinMaxClippingPlanes: state.z_planes = packet.as<cle::ClipperZMinMaxClippingPlanes>(); break;
    case Kind::DepthOffset: state.depth_offset = packet.as<cle::DepthOffset>(); break;
    case Kind::DepthBoundsTestLimits: state.depth_bounds = packet.as<cle::DepthBoundsTestLimits>(); break;
    case Kind::StencilCfg: set_stencil(packet.as<cle::StencilCfg>(), state); break;
    case Kind::SampleState: state.sample_state = packet.as<cle::SampleState>(); break;
    case Kind::BlendEnables: state.blend_enables = packet.as<cle::BlendEnables>().mask; break;
    case Kind::BlendCfg: set_blend(packet.as<cle::BlendCfg>(), state); break;
    case Kind::BlendConstantColor: state.blend_color = packet.as<cle::BlendConstantColor>(); break;
    case Kind::ColorWriteMasks: state.color_write_masks = packet.as<cle::ColorWriteMasks>().mask; break;
    case Kind::OcclusionQueryCounter:
        state.occlusion_query_address = packet.as<cle::OcclusionQueryCounter>().address;
        break;
    case Kind::PointSize: state.point_size = packet.as<cle::PointSize>().point_size; break;
    case Kind::LineWidth: state.line_width = packet.as<cle::LineWidth>().line_width; break;
    case Kind::ZeroAllFlatShadeFlags: state.flat_flags = 0; break;
    case Kind::ZeroAllNonPerspectiveFlags: state.noperspective_flags = 0; break;
    case Kind::ZeroAllCentroidFlags: state.centroid_flags = 0; break;
    case Kind::FlatShadeFlags: set_varying_flags<cle::FlatShadeFlags>(packet, state.flat_flags); break;
    case Kind::NonPerspectiveFlags:
        set_varying_flags<cle::NonPerspectiveFlags>(packet, state.noperspective_flags);
        break;
    case Kind::CentroidFlags: set_varying_flags<cle::CentroidFlags>(packet, state.centroid_flags); break;
    default: return false;
    }
    return true;
}

bool set_viewport_state(const cle::Packet& packet, ViewportState& viewport) {
    using Kind = cle::PacketKind;
    switch (packet.kind) {
    case Kind::ClipperXyScaling: viewport.half_size = half_size_in_pixels(packet.as<cle::ClipperXyScaling>()); break;
    case Kind::ViewportOffset: viewport.centre = centre_in_pixels(packet.as<cle::ViewportOffset>()); break;
    case Kind::ClipperZScaleAndOffset: set_z_transform<cle::ClipperZScaleAndOffset>(packet, viewport); break;
    // The two are alike here, because this clipper never has a guard band in Z.
    case Kind::ClipperZScaleAndOffsetNoGuardband:
        set_z_transform<cle::ClipperZScaleAndOffsetNoGuardband>(packet, viewport);
        break;
    default: return false;
    }
    return true;
}

} // namespace tepui::v3d_device

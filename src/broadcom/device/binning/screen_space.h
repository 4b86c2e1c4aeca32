// From the shaders' coordinates to the rasteriser's. Shaders write x and y in subpixels from the viewport's centre.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "broadcom/device/binning/draw.h"
#include "broadcom/device/binning/screen_geometry.h"
#include "runtime/clipper.h"

namespace tepui::v3d_device {

class ScreenSpace {
public:
    ScreenSpace(const qpu::Device& core, const ViewportState& viewport)
        : viewport_(viewport), per_shader_unit_(screen_subpixels / core.subpixels_per_pixel),
          centre_{std::llround(viewport.centre[0] * screen_subpixels),
                  std::llround(viewport.centre[1] * screen_subpixels)} {}

    // Takes a shader's two rows of screen coordinates.
    ScreenVertex from_shader(const uint32_t* xy) const {
        return {snap(0, int32_t(xy[0]) * per_shader_unit_), snap(1, int32_t(xy[1]) * per_shader_unit_)};
    }

    ScreenVertex from_clip(const runtime::ClipPosition& position) const {
        const double inverse_w = 1 / position[3];
        const auto axis = [&](unsigned i) {
            const double subpixels = position[i] * inverse_w * viewport_.half_size[i] * screen_subpixels;
            return snap(i, int64_t(std::floor(std::fmin(std::fmax(subpixels, -limit), limit))));
        };
        return {axis(0), axis(1), float(position[2] * inverse_w * viewport_.z_scale + viewport_.z_offset),
                float(inverse_w)};
    }

private:
    // Far outside the guard band. Only a shader whose two kinds of coordinates disagree gets there.
    static constexpr int64_t limit = (1 << 24) - 8;

    // To the nearest 1/64 of a pixel.
    int32_t snap(unsigned axis, int64_t from_centre) const {
        return int32_t(std::clamp(centre_[axis] + from_centre, -limit, limit) + 2) & ~3;
    }

    const ViewportState& viewport_;
    int64_t per_shader_unit_;
    std::array<int64_t, 2> centre_;
};

// Of a point or line. A size that a shader never wrote can be anything.
inline float usable_size(float size) {
    constexpr float largest = 512;
    return size > 0 ? std::min(size, largest) : 0;
}

// Twice the area: positive if the corners run clockwise when y points down.
inline int64_t signed_area(const ScreenVertex& a, const ScreenVertex& b, const ScreenVertex& c) {
    return int64_t{b.x - a.x} * (c.y - a.y) - int64_t{c.x - a.x} * (b.y - a.y);
}

inline bool faces_front(const cle::CfgBits& config, bool area_is_positive) {
    return config.clockwise_primitives != area_is_positive;
}

inline bool is_culled(const cle::CfgBits& config, bool front_facing) {
    return !(front_facing ? config.enable_forward_facing_primitive : config.enable_reverse_facing_primitive);
}

} // namespace tepui::v3d_device

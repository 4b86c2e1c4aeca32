// The mapping between clip and window coordinates.
#pragma once

#include <array>
#include <cstdint>

namespace tepui::runtime {

// window = clip / w * scale + offset, for x, y and z.
struct Viewport {
    std::array<float, 3> scale{1, 1, 0.5F};
    std::array<float, 3> offset{0, 0, 0.5F};

    static Viewport covering(uint32_t width, uint32_t height) {
        const float x = float(width) / 2, y = float(height) / 2;
        return {{x, y, 0.5F}, {x, y, 0.5F}};
    }

    // For hardware whose vertex shaders give window coordinates and 1 / w: the position that those stand for.
    std::array<float, 4> to_clip(const std::array<float, 3>& window, float inverse_w) const {
        const double w = 1.0 / inverse_w;
        const auto axis = [&](unsigned i) { return float((double{window[i]} - offset[i]) / scale[i] * w); };
        return {axis(0), axis(1), axis(2), float(w)};
    }
};

} // namespace tepui::runtime

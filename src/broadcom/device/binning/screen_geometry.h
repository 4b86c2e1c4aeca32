// What rendering draws: clipped and culled primitives in screen space, with the rendering shaders' varyings.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace tepui::v3d_device {

inline constexpr int32_t screen_subpixels = 256;

struct ScreenVertex {
    // In 1/256 of a pixel from the frame's first pixel, whose centre is at 128. Both chips snap to 1/64, so these are
    // multiples of 4. Their magnitude is below 2^24.
    int32_t x = 0, y = 0;
    float z = 0;
    float inverse_w = 1;
};

struct ScreenPrimitive {
    // A point repeats its vertex, and a line its second. A triangle may wind either way.
    std::array<uint32_t, 3> vertices{};
    // The vertex that gives flat varyings. After clipping it need not be one of the three.
    uint32_t provoking = 0;
    uint32_t id = 0;
    // A point's size or a line's width, in pixels.
    float size = 0;
    uint8_t count = 0; // 1, 2 or 3
    // Points and lines face the front, unless they are what the polygon mode made of a triangle.
    bool front_facing = true;
    bool from_triangle = false;
    // Of that triangle, the steeper of Z's slopes along x and y, for the depth offset.
    float z_slope = 0;
};

struct ScreenVertices {
    std::vector<ScreenVertex> positions;
    uint32_t varying_count = 0;
    std::vector<uint32_t> words;

    // In the order in which the fragment shader reads them, without the implicit ones.
    std::span<const uint32_t> varyings(uint32_t vertex) const {
        return {words.data() + size_t{vertex} * varying_count, varying_count};
    }
};

} // namespace tepui::v3d_device

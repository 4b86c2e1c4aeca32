// Clips lines and triangles in homogeneous coordinates. Each corner that comes out carries the weights of the original
// vertices, so the caller interpolates what it needs, in the way of its hardware.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace tepui::runtime {

using ClipPosition = std::array<double, 4>;
using VertexDistances = std::array<double, 3>;

struct ClipCorner {
    static constexpr uint8_t made_by_cut = 3;

    ClipPosition position;
    std::array<double, 3> weights;
    // Which of the original vertices it is, or made_by_cut.
    uint8_t vertex;
};

// Each plane adds at most one corner to a convex polygon. Rounding can make it slightly concave, so there is room over.
struct ClipPolygon {
    std::array<ClipCorner, 24> corners;
    unsigned count = 0;

    std::span<const ClipCorner> view() const { return {corners.data(), count}; }
};

// What is kept: |x| <= guard_band[0] * w, |y| <= guard_band[1] * w, near * w <= z <= far * w, and w > 0.
struct ClipVolume {
    // A position with this bit in its outcode cannot be clipped, and its primitive is dropped.
    static constexpr unsigned not_finite = 1 << 7;

    std::array<double, 2> guard_band{1, 1};
    double near = -1, far = 1;
    bool clips_near = true, clips_far = true;

    // A bit for each plane that the position lies outside of.
    unsigned outcode(const ClipPosition& position) const {
        const auto [x, y, z, w] = position;
        const double sum = x + y + z + w, reach_x = guard_band[0] * w, reach_y = guard_band[1] * w;
        return (x < -reach_x) | (x > reach_x) << 1 | (y < -reach_y) << 2 | (y > reach_y) << 3 |
               (clips_near & (z < near * w)) << 4 | (clips_far & (z > far * w)) << 5 | (w < smallest_w) << 6 |
               (sum * 0 == 0 ? 0 : not_finite);
    }

    // Takes 1, 2 or 3 vertices. What is left of a line has two corners, and of a triangle three or more; or none.
    // Each of `distances` is one more plane, given by how far inside it each vertex lies.
    ClipPolygon clip(std::span<const ClipPosition> vertices, std::span<const VertexDistances> distances = {}) const;

private:
    static constexpr double smallest_w = 1e-30;

    double distance(unsigned plane, const ClipPosition& position) const;
};

} // namespace tepui::runtime

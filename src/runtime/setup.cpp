// A primitive is clipped in homogeneous coordinates, and what is left is scanned with corners on a grid of 1/256 pixel.
#include "runtime/setup.h"

#include <algorithm>
#include <cmath>

namespace tepui::runtime {

namespace {

// x and y are clipped this many viewports from the centre, which keeps the fixed-point products within 64 bits.
constexpr ClipVolume clip_volume{.guard_band = {64, 64}};
constexpr float max_point_size = 1024;

Span pixels_in_viewport(const Viewport& viewport, unsigned axis, uint32_t size) {
    const float half = std::fabs(viewport.scale[axis]);
    return Coverage::pixels_between(viewport.offset[axis] - half, viewport.offset[axis] + half)
        .within({0, int32_t(size)});
}

} // namespace

PrimitiveSetup::PrimitiveSetup(const Viewport& viewport, uint32_t width, uint32_t height) : viewport_(viewport) {
    coverage_.configure({}, pixels_in_viewport(viewport, 0, width), pixels_in_viewport(viewport, 1, height));
}

bool PrimitiveSetup::start(std::span<const Vertex* const> vertices, float point_size) {
    positions_ = {};
    is_point_ = vertices.size() == 1;
    front_facing_ = true;
    for (size_t v = 0; v < vertices.size(); ++v) {
        std::copy(vertices[v]->position.begin(), vertices[v]->position.end(), positions_[v].begin());
        if ((clip_volume.outcode(positions_[v]) & ClipVolume::not_finite) != 0)
            return false;
    }
    const ClipPolygon clipped = clip_volume.clip(std::span(positions_).first(vertices.size()));
    if (clipped.count < vertices.size())
        return false;
    return is_point_ ? start_point(point_size) : vertices.size() == 2 ? start_line(clipped) : start_triangle(clipped);
}

bool PrimitiveSetup::start_point(float size) {
    const double side = size > 1 ? std::min(size, max_point_size) : 1;
    const WindowPoint centre = to_window(positions_[0]);
    planes_ = PrimitivePlanes::of_point({centre}, side);
    set_planes({Plane{} + 1 / positions_[0][3]});
    return coverage_.set_point(centre, side);
}

bool PrimitiveSetup::start_line(const ClipPolygon& clipped) {
    const ClipCorner &a = clipped.corners[0], &b = clipped.corners[1];
    const WindowPoint from = to_window(a.position), to = to_window(b.position);
    if (a.position[3] <= 0 || b.position[3] <= 0 || !coverage_.set_diamond_line(from, to, 1))
        return false;
    const Plane along = Plane::ramp(from, {to[0] - from[0], to[1] - from[1]});
    const auto weight = [&](unsigned v) {
        return along.between(a.weights[v] / a.position[3], b.weights[v] / b.position[3]);
    };
    set_planes({weight(0), weight(1)});
    return true;
}

bool PrimitiveSetup::start_triangle(const ClipPolygon& clipped) {
    if (!set_triangle_planes())
        return false;
    std::array<WindowPoint, std::tuple_size_v<decltype(clipped.corners)>> corners;
    for (unsigned i = 0; i < clipped.count; ++i)
        corners[i] = to_window(clipped.corners[i].position);
    return coverage_.set_polygon(std::span(corners).first(clipped.count));
}

// The rows of the inverse of the matrix whose columns are the vertices' homogeneous window coordinates.
bool PrimitiveSetup::set_triangle_planes() {
    std::array<std::array<double, 3>, 3> h;
    for (unsigned v = 0; v < 3; ++v) {
        const ClipPosition& p = positions_[v];
        h[v] = {p[0] * viewport_.scale[0] + p[3] * viewport_.offset[0],
                p[1] * viewport_.scale[1] + p[3] * viewport_.offset[1], p[3]};
    }
    std::array<Plane, 3> weights;
    for (unsigned v = 0; v < 3; ++v) {
        const auto &a = h[(v + 1) % 3], &b = h[(v + 2) % 3];
        weights[v] = {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
    }
    const double determinant = weights[0].dx * h[0][0] + weights[0].dy * h[0][1] + weights[0].at_origin * h[0][2];
    if (determinant == 0)
        return false;
    for (Plane& plane : weights)
        plane = {plane.dx / determinant, plane.dy / determinant, plane.at_origin / determinant};
    set_planes(weights);
    front_facing_ = determinant > 0;
    return true;
}

// Takes each vertex's perspective weight, divided by the pixel's w.
void PrimitiveSetup::set_planes(const std::array<Plane, 3>& weights) {
    const auto& [p0, p1, p2] = positions_;
    planes_.z =
        (weights[0] * p0[2] + weights[1] * p1[2] + weights[2] * p2[2]) * viewport_.scale[2] + viewport_.offset[2];
    planes_.inverse_w = weights[0] + weights[1] + weights[2];
    planes_.weights = {weights[1], weights[2]};
    planes_.w = {p1[3], p2[3]};
}

WindowPoint PrimitiveSetup::to_window(const ClipPosition& position) const {
    return {position[0] / position[3] * viewport_.scale[0] + viewport_.offset[0],
            position[1] / position[3] * viewport_.scale[1] + viewport_.offset[1]};
}

void PrimitiveSetup::interpolate(Quad& quad) const {
    for (unsigned lane = 0; lane < 4; ++lane) {
        const double x = quad.lane_x(lane) + 0.5, y = quad.lane_y(lane) + 0.5;
        const double q1 = planes_.weights[0].at(x, y), q2 = planes_.weights[1].at(x, y);
        const double inverse_w = planes_.inverse_w.at(x, y), w = 1 / inverse_w;
        quad.inverse_w[lane] = float(inverse_w);
        quad.z[lane] = float(planes_.z.at(x, y));
        quad.perspective[lane] = {float(q1 * w), float(q2 * w)};
        quad.linear[lane] =
            is_point_ ? Barycentric{float(planes_.coordinates[0].at(x, y)), float(planes_.coordinates[1].at(x, y))}
                      : Barycentric{float(q1 * planes_.w[0]), float(q2 * planes_.w[1])};
    }
}

} // namespace tepui::runtime

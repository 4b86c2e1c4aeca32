// Sets up the planes of primitives that are already clipped, as the hardware's set-up units do.
#include "runtime/planes.h"

#include <cmath>

namespace tepui::runtime {

Plane Plane::ramp(const WindowPoint& from, const WindowPoint& step) {
    const double squared_length = step[0] * step[0] + step[1] * step[1];
    const double dx = step[0] / squared_length, dy = step[1] / squared_length;
    return {dx, dy, -(from[0] * dx + from[1] * dy)};
}

PrimitivePlanes PrimitivePlanes::of_point(const WindowVertex& vertex, double size) {
    const auto [x, y] = vertex.place;
    return {.z = Plane{} + vertex.z,
            .inverse_w = Plane{} + vertex.inverse_w,
            .coordinates = {Plane{1 / size, 0, 0.5 - x / size}, Plane{0, -1 / size, 0.5 + y / size}}};
}

PrimitivePlanes PrimitivePlanes::of_line(const WindowVertex& from, const WindowVertex& to, double width,
                                         bool along_major_axis) {
    WindowPoint step{to.place[0] - from.place[0], to.place[1] - from.place[1]};
    const double scale = width / std::sqrt(step[0] * step[0] + step[1] * step[1]);
    const Plane across = Plane::ramp(from.place, {-step[1] * scale, step[0] * scale}) + 0.5;
    if (along_major_axis)
        step[1 - major_axis(from.place, to.place)] = 0;
    const Plane along = Plane::ramp(from.place, step);
    return {.z = along.between(from.z, to.z),
            .inverse_w = along.between(from.inverse_w, to.inverse_w),
            .weights = {along * to.inverse_w},
            .w = {1 / to.inverse_w},
            .coordinates = {across}};
}

PrimitivePlanes PrimitivePlanes::of_triangle(const std::array<WindowVertex, 3>& vertices) {
    const WindowVertex &v0 = vertices[0], &v1 = vertices[1], &v2 = vertices[2];
    const double x1 = v1.place[0] - v0.place[0], y1 = v1.place[1] - v0.place[1];
    const double x2 = v2.place[0] - v0.place[0], y2 = v2.place[1] - v0.place[1];
    const double scale = 1 / (x1 * y2 - x2 * y1);
    const auto zero_at_first = [&](double dx, double dy) {
        return Plane{dx, dy, -(dx * v0.place[0] + dy * v0.place[1])} * scale;
    };
    const Plane first = zero_at_first(y2, -x2), second = zero_at_first(-y1, x1);
    const auto through = [&](double a, double b, double c) { return first * (b - a) + second * (c - a) + a; };
    return {.z = through(v0.z, v1.z, v2.z),
            .inverse_w = through(v0.inverse_w, v1.inverse_w, v2.inverse_w),
            .weights = {first * v1.inverse_w, second * v2.inverse_w},
            .w = {1 / v1.inverse_w, 1 / v2.inverse_w}};
}

} // namespace tepui::runtime

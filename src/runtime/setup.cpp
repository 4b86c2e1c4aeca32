// A primitive is clipped in homogeneous coordinates, its corners are snapped to 1/256 of a pixel, and its edges are
// walked in integers. So two triangles that share an edge neither overlap nor leave a gap.
#include "runtime/setup.h"

#include <algorithm>
#include <cmath>

namespace tepui::runtime {

namespace {

using ClipPosition = std::array<double, 4>;

constexpr int64_t subpixels = 256;
// x and y are clipped this many viewports from the centre, which keeps the fixed-point products within 64 bits.
constexpr double guard_band = 64;
constexpr unsigned clip_plane_count = 7;
constexpr float max_point_size = 1024;

// The signed distance from a clip plane, which is negative outside. Planes 0 to 3 are the guard band, 4 and 5 are near
// and far, and 6 keeps w positive.
double plane_distance(unsigned plane, const ClipPosition& p) {
    if (plane == 6)
        return p[3] - 1e-30;
    const double bound = plane / 2 == 2 ? p[3] : guard_band * p[3];
    return plane % 2 == 0 ? bound + p[plane / 2] : bound - p[plane / 2];
}

ClipPosition between(const ClipPosition& a, const ClipPosition& b, double t) {
    return {a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1]), a[2] + t * (b[2] - a[2]), a[3] + t * (b[3] - a[3])};
}

// Each plane adds at most one corner to a convex polygon. Rounding can make it slightly concave, so there is room over.
struct ClipPolygon {
    std::array<ClipPosition, 32> corners;
    unsigned count = 0;

    void add(const ClipPosition& corner) {
        if (count < corners.size())
            corners[count++] = corner;
    }
    std::span<const ClipPosition> view() const { return {corners.data(), count}; }

    // Sutherland and Hodgman. A cut is measured from the inner end, so that two triangles cut a shared edge alike.
    void clip(unsigned plane) {
        const auto is_inside = [&](const ClipPosition& p) { return plane_distance(plane, p) >= 0; };
        if (std::all_of(view().begin(), view().end(), is_inside))
            return;
        const ClipPolygon old = *this;
        count = 0;
        for (unsigned i = 0; i < old.count; ++i) {
            const ClipPosition &a = old.corners[i], &b = old.corners[(i + 1) % old.count];
            const double da = plane_distance(plane, a), db = plane_distance(plane, b);
            if (da >= 0)
                add(a);
            if ((da >= 0) != (db >= 0))
                add(da >= 0 ? between(a, b, da / (da - db)) : between(b, a, db / (db - da)));
        }
    }
};

int64_t snap(double window) {
    return std::llrint((window > -1e6 ? std::min(window, 1e6) : -1e6) * subpixels);
}

int64_t ceil_divide(int64_t dividend, int64_t divisor) {
    return dividend / divisor + (dividend % divisor > 0 ? 1 : 0);
}

// The first pixel whose centre is not below the fixed-point coordinate.
int64_t first_pixel(int64_t fixed) {
    return ceil_divide(fixed - subpixels / 2, subpixels);
}

Span pixels_in_viewport(const Viewport& viewport, unsigned axis, uint32_t size) {
    const auto edge = [&](float side) {
        const int64_t pixel = first_pixel(snap(viewport.offset[axis] + side * std::fabs(viewport.scale[axis])));
        return int32_t(std::clamp<int64_t>(pixel, 0, size));
    };
    return {edge(-1), edge(1)};
}

} // namespace

PrimitiveSetup::PrimitiveSetup(const Viewport& viewport, uint32_t width, uint32_t height)
    : viewport_(viewport), bounds_{pixels_in_viewport(viewport, 0, width), pixels_in_viewport(viewport, 1, height)} {}

bool PrimitiveSetup::start(std::span<const Vertex* const> vertices, float point_size) {
    positions_ = {};
    weights_ = {};
    is_point_ = vertices.size() == 1;
    front_facing_ = true;
    for (size_t v = 0; v < vertices.size(); ++v)
        for (unsigned i = 0; i < 4; ++i) {
            positions_[v][i] = vertices[v]->position[i];
            if (!std::isfinite(positions_[v][i]))
                return false;
        }
    return is_point_ ? start_point(point_size) : vertices.size() == 2 ? start_line() : start_triangle();
}

bool PrimitiveSetup::start_point(float size) {
    for (unsigned plane = 0; plane < clip_plane_count; ++plane)
        if (plane_distance(plane, positions_[0]) < 0)
            return false;
    const double side = size > 1 ? std::min(size, max_point_size) : 1;
    const auto [x, y] = to_window(positions_[0]);
    weights_[0] = {0, 0, 1 / positions_[0][3]};
    point_coord_ = {Plane{1 / side, 0, 0.5 - x / side}, Plane{0, -1 / side, 0.5 + y / side}};
    if (!set_rows(first_pixel(snap(y - side / 2)), first_pixel(snap(y + side / 2))))
        return false;
    for (int32_t row = rows_.begin; row < rows_.end; ++row)
        cover(row, first_pixel(snap(x - side / 2)), first_pixel(snap(x + side / 2)));
    return true;
}

bool PrimitiveSetup::start_line() {
    double enter = 0, leave = 1;
    for (unsigned plane = 0; plane < clip_plane_count; ++plane) {
        const double d0 = plane_distance(plane, positions_[0]), d1 = plane_distance(plane, positions_[1]);
        if (d0 < 0 && d1 < 0)
            return false;
        if (d0 < 0)
            enter = std::max(enter, d0 / (d0 - d1));
        if (d1 < 0)
            leave = std::min(leave, d0 / (d0 - d1));
    }
    const Position a = between(positions_[0], positions_[1], enter), b = between(positions_[0], positions_[1], leave);
    if (enter >= leave || a[3] <= 0 || b[3] <= 0)
        return false;
    const std::array<double, 2> from = to_window(a), to = to_window(b);
    const double dx = to[0] - from[0], dy = to[1] - from[1], length = dx * dx + dy * dy;
    if (length == 0 ||
        !set_rows(snap(std::min(from[1], to[1])) / subpixels - 1, snap(std::max(from[1], to[1])) / subpixels + 2))
        return false;
    const Plane along{dx / length, dy / length, -(from[0] * dx + from[1] * dy) / length};
    const auto from_ends = [&](double at_a, double at_b) {
        return Plane{along.dx * (at_b - at_a), along.dy * (at_b - at_a), at_a + along.at_origin * (at_b - at_a)};
    };
    weights_[0] = from_ends((1 - enter) / a[3], (1 - leave) / b[3]);
    weights_[1] = from_ends(enter / a[3], leave / b[3]);
    scan_line(from, to);
    return true;
}

// One pixel for each centre that the line passes along its major axis.
void PrimitiveSetup::scan_line(const std::array<double, 2>& from, const std::array<double, 2>& to) {
    const unsigned major = std::fabs(to[0] - from[0]) >= std::fabs(to[1] - from[1]) ? 0 : 1;
    const double slope = (to[1 - major] - from[1 - major]) / (to[major] - from[major]);
    const int64_t begin = std::max<int64_t>(first_pixel(snap(std::min(from[major], to[major]))), bounds_[major].begin);
    const int64_t end = std::min<int64_t>(first_pixel(snap(std::max(from[major], to[major]))), bounds_[major].end);
    for (int64_t step = begin; step < end; ++step) {
        const int64_t minor = first_pixel(snap(from[1 - major] + slope * (double(step) + 0.5 - from[major]) - 0.5));
        const int64_t x = major == 0 ? step : minor;
        cover(major == 0 ? minor : step, x, x + 1);
    }
}

bool PrimitiveSetup::start_triangle() {
    ClipPolygon polygon;
    for (const Position& position : positions_)
        polygon.add(position);
    for (unsigned plane = 0; plane < clip_plane_count; ++plane)
        polygon.clip(plane);
    if (polygon.count < 3 || !set_triangle_planes())
        return false;
    scan_polygon(polygon.view());
    return !rows_.empty();
}

// The rows of the inverse of the matrix whose columns are the vertices' homogeneous window coordinates.
bool PrimitiveSetup::set_triangle_planes() {
    std::array<std::array<double, 3>, 3> h;
    for (unsigned v = 0; v < 3; ++v) {
        const Position& p = positions_[v];
        h[v] = {p[0] * viewport_.scale[0] + p[3] * viewport_.offset[0],
                p[1] * viewport_.scale[1] + p[3] * viewport_.offset[1], p[3]};
    }
    for (unsigned v = 0; v < 3; ++v) {
        const auto &a = h[(v + 1) % 3], &b = h[(v + 2) % 3];
        weights_[v] = {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
    }
    const double determinant = weights_[0].dx * h[0][0] + weights_[0].dy * h[0][1] + weights_[0].at_origin * h[0][2];
    if (determinant == 0)
        return false;
    for (Plane& plane : weights_)
        plane = {plane.dx / determinant, plane.dy / determinant, plane.at_origin / determinant};
    front_facing_ = determinant > 0;
    return true;
}

// Exact on the snapped corners. A centre on an edge belongs to the polygon that lies to its right or above it.
void PrimitiveSetup::scan_polygon(std::span<const Position> corners) {
    std::array<std::array<int64_t, 2>, 32> fixed;
    int64_t lowest = INT32_MAX, highest = INT32_MIN;
    for (size_t i = 0; i < corners.size(); ++i) {
        const auto [x, y] = to_window(corners[i]);
        fixed[i] = {snap(x), snap(y)};
        lowest = std::min(lowest, fixed[i][1]);
        highest = std::max(highest, fixed[i][1]);
    }
    if (!set_rows(first_pixel(lowest), first_pixel(highest)))
        return;
    for (size_t i = 0; i < corners.size(); ++i) {
        std::array<int64_t, 2> a = fixed[i], b = fixed[(i + 1) % corners.size()];
        if (a[1] > b[1])
            std::swap(a, b);
        const int64_t dx = b[0] - a[0], dy = b[1] - a[1];
        const int64_t end = std::min<int64_t>(first_pixel(b[1]), rows_.end);
        for (int64_t y = std::max<int64_t>(first_pixel(a[1]), rows_.begin); y < end; ++y) {
            const int64_t rise = y * subpixels + subpixels / 2 - a[1];
            const int64_t x = ceil_divide((a[0] - subpixels / 2) * dy + dx * rise, dy * subpixels);
            cover(y, x, x);
        }
    }
}

std::array<double, 2> PrimitiveSetup::to_window(const Position& position) const {
    return {position[0] / position[3] * viewport_.scale[0] + viewport_.offset[0],
            position[1] / position[3] * viewport_.scale[1] + viewport_.offset[1]};
}

bool PrimitiveSetup::set_rows(int64_t begin, int64_t end) {
    const auto bounded = [&](int64_t y) { return int32_t(std::clamp<int64_t>(y, bounds_[1].begin, bounds_[1].end)); };
    rows_ = {bounded(begin), bounded(end)};
    spans_.assign(std::max(rows_.end - rows_.begin, 0), Span{bounds_[0].end, bounds_[0].begin});
    return !rows_.empty();
}

// Widens a row's span.
void PrimitiveSetup::cover(int64_t y, int64_t begin, int64_t end) {
    if (y < rows_.begin || y >= rows_.end)
        return;
    Span& span = spans_[y - rows_.begin];
    span.begin = int32_t(std::clamp<int64_t>(begin, bounds_[0].begin, span.begin));
    span.end = int32_t(std::clamp<int64_t>(end, span.end, bounds_[0].end));
}

void PrimitiveSetup::interpolate(Quad& quad) const {
    const auto& [p0, p1, p2] = positions_;
    for (unsigned lane = 0; lane < 4; ++lane) {
        const double x = quad.lane_x(lane) + 0.5, y = quad.lane_y(lane) + 0.5;
        const double q0 = weights_[0].at(x, y), q1 = weights_[1].at(x, y), q2 = weights_[2].at(x, y);
        const double inverse_w = q0 + q1 + q2, w = 1 / inverse_w;
        quad.inverse_w[lane] = float(inverse_w);
        quad.z[lane] = float((q0 * p0[2] + q1 * p1[2] + q2 * p2[2]) * viewport_.scale[2] + viewport_.offset[2]);
        quad.perspective[lane] = {float(q1 * w), float(q2 * w)};
        quad.linear[lane] = is_point_ ? Barycentric{float(point_coord_[0].at(x, y)), float(point_coord_[1].at(x, y))}
                                      : Barycentric{float(q1 * p1[3]), float(q2 * p2[3])};
    }
}

} // namespace tepui::runtime

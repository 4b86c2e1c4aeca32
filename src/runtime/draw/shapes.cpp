// Primitives are cut only at the near and far planes, at their clip distances and at a guard band far outside any
// surface. A cut narrows the coverage, and the planes still give the weights of the primitive's own vertices, so no
// varying is interpolated here. For a cut triangle they come from homogeneous coordinates (Olano and Greer, 1997).
#include "runtime/draw/shapes.h"

#include <algorithm>
#include <cmath>

#include "runtime/clipper.h"
#include "util/error.h"

namespace tepui::runtime {
namespace {

// From the viewport's centre. It keeps the products of the scan's fixed-point coordinates within 64 bits.
constexpr double guard_band_pixels = 1 << 17;

double twice_the_area(const WindowPoint& a, const WindowPoint& b, const WindowPoint& c) {
    return (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1]);
}

// Holds one primitive at a time, whose vertices are numbered from 0 to 2.
class ShapeBuilder {
public:
    ShapeBuilder(const SetupState& state, ShapeList& list)
        : state_(state), list_(list),
          grid_(1 << state.rules.subpixel_bits), volume_{.near = state.near_is_zero ? 0.0 : -1.0,
                                                         .clips_near = state.clips_near,
                                                         .clips_far = state.clips_far} {
        TEPUI_CHECK(!state.viewports.empty());
        list.shapes.clear();
        list.corners.clear();
    }

    void add(const ShadedVertices& vertices, const Primitive& primitive) {
        ++counts.clipper_inputs;
        if (!load(vertices, primitive))
            return;
        ++counts.clipper_outputs;
        if (primitive.count == 1)
            add_point(0);
        else if (primitive.count == 2)
            add_line(0, 1);
        else
            add_triangle();
    }

    DrawCounts counts;

private:
    // Says whether any of it may be visible.
    bool load(const ShadedVertices& vertices, const Primitive& primitive) {
        for (unsigned v = 0; v < 3; ++v) {
            const uint32_t index = primitive.vertices[std::min(v, primitive.count - 1U)];
            TEPUI_CHECK(index < vertices.size());
            vertices_[v] = &vertices[index];
            drawn_.varyings[v] = vertices.varyings(index);
        }
        const Vertex& provoking = *vertices_[primitive.provoking];
        drawn_.provoking = primitive.provoking;
        drawn_.front_facing = true;
        drawn_.depth_offset = 0;
        drawn_.id = primitive.id;
        drawn_.layer = provoking.layer;
        drawn_.viewport = provoking.viewport < state_.viewports.size() ? provoking.viewport : 0;
        if (const DrawViewport* viewport = &state_.viewports[drawn_.viewport]; viewport != viewport_) {
            viewport_ = viewport;
            for (unsigned axis = 0; axis < 2; ++axis)
                volume_.guard_band[axis] = guard_band_pixels / std::fmax(std::fabs(viewport->transform.scale[axis]), 1);
        }
        unsigned outside_all = ~0U;
        outside_any_ = 0;
        for (unsigned v = 0; v < 3; ++v) {
            std::copy_n(vertices_[v]->position.begin(), 4, positions_[v].begin());
            unsigned outside = volume_.outcode(positions_[v]);
            for_each_bit(state_.clip_mask | state_.cull_mask, [&](unsigned i) {
                outside |= unsigned{vertices_[v]->distances[i] < 0} << (first_distance_bit + i);
            });
            outside_all &= outside;
            outside_any_ |= outside;
        }
        outside_any_ &= low_mask(first_distance_bit) | unsigned{state_.clip_mask} << first_distance_bit;
        return outside_all == 0 && (outside_any_ & ClipVolume::not_finite) == 0;
    }

    // The corners' weights are those of the listed vertices.
    ClipPolygon clip(std::initializer_list<unsigned> corners) const {
        std::array<ClipPosition, 3> positions;
        std::transform(corners.begin(), corners.end(), positions.begin(), [&](unsigned v) { return positions_[v]; });
        std::array<VertexDistances, max_distances> distances{};
        size_t planes = 0;
        for_each_bit(outside_any_ >> first_distance_bit, [&](unsigned plane) {
            // An infinite distance would turn a weight of zero into a NaN.
            std::transform(corners.begin(), corners.end(), distances[planes++].begin(), [&](unsigned v) {
                return std::fmax(std::fmin(vertices_[v]->distances[plane], 1e38F), -1e38F);
            });
        });
        return volume_.clip(std::span(positions).first(corners.size()), std::span(distances).first(planes));
    }

    WindowVertex to_window(const ClipPosition& position) const {
        const Viewport& viewport = viewport_->transform;
        const double inverse_w = 1 / position[3];
        const auto axis = [&](unsigned i) { return position[i] * inverse_w * viewport.scale[i] + viewport.offset[i]; };
        const auto snapped = [&](unsigned i) { return double(std::llrint(axis(i) * grid_)) / grid_; };
        return {{snapped(0), snapped(1)}, axis(2), inverse_w};
    }

    // Lists the shape, unless it misses its scissor. `reach` is how far it extends beyond its corners.
    Shape* place(std::span<const WindowPoint> corners, double reach) {
        // Samples lie anywhere in their pixel.
        if (state_.rules.samples.positions[0] != WindowPoint{0.5, 0.5} || state_.rules.samples.count > 1)
            reach += 0.5;
        std::array<Span, 2> box;
        for (unsigned axis = 0; axis < 2; ++axis) {
            double low = corners[0][axis], high = low;
            for (const WindowPoint& corner : corners) {
                low = std::min(low, corner[axis]);
                high = std::max(high, corner[axis]);
            }
            box[axis] = Coverage::pixels_between(low - reach, high + reach + 1 / 256.0)
                            .within(axis == 0 ? viewport_->columns : viewport_->rows);
            if (box[axis].empty())
                return nullptr;
        }
        drawn_.corners = std::min<size_t>(corners.size(), 3);
        list_.shapes.push_back({drawn_, box[1], uint32_t(list_.corners.size()), uint32_t(corners.size())});
        list_.corners.insert(list_.corners.end(), corners.begin(), corners.end());
        return &list_.shapes.back();
    }

    void set_weights(PrimitivePlanes& planes, const std::array<Plane, 3>& weights) const {
        planes.weights = {weights[1], weights[2]};
        planes.w = {positions_[1][3], positions_[2][3]};
    }

    void add_point(unsigned v) {
        const ClipPosition& position = positions_[v];
        const bool is_beside_viewport = std::max(std::abs(position[0]), std::abs(position[1])) > position[3];
        if ((outside_any_ != 0 && clip({v}).count == 0) || (state_.clips_points_at_viewport && is_beside_viewport))
            return;
        const float wanted = state_.point_size.value_or(vertices_[v]->point_size);
        const float size = std::fmin(std::fmax(wanted, state_.least_point_size), state_.most_point_size);
        const WindowVertex centre = to_window(position);
        Shape* shape = size > 0 ? place({&centre.place, 1}, size / 2) : nullptr;
        if (shape == nullptr)
            return;
        shape->size = size;
        shape->primitive.planes = PrimitivePlanes::of_point(centre, size);
        std::array<Plane, 3> weights{};
        weights[v] = Plane{} + centre.inverse_w;
        set_weights(shape->primitive.planes, weights);
    }

    void add_line(unsigned first, unsigned second) {
        const ClipPolygon clipped = clip({first, second});
        if (clipped.count != 2)
            return;
        const ClipCorner &a = clipped.corners[0], &b = clipped.corners[1];
        const WindowVertex from = to_window(a.position), to = to_window(b.position);
        if (from.place == to.place)
            return;
        const Plane stipple = state_.stipple ? advance_stipple(from.place, to.place) : Plane{};
        Shape* shape = place(std::array{from.place, to.place}, state_.line_width / 2 + 1.5);
        if (shape == nullptr)
            return;
        shape->size = state_.line_width;
        shape->stipple = stipple;
        // The pixels of a wide line that is not a rectangle repeat the values of the thin one.
        WindowPoint step{to.place[0] - from.place[0], to.place[1] - from.place[1]};
        if (state_.line_shape != LineShape::Rectangle && state_.line_width >= 1.5F)
            step[1 - major_axis(from.place, to.place)] = 0;
        const Plane along = Plane::ramp(from.place, step);
        PrimitivePlanes& planes = shape->primitive.planes;
        planes.z = along.between(from.z, to.z);
        planes.inverse_w = along.between(from.inverse_w, to.inverse_w);
        std::array<Plane, 3> weights{};
        weights[first] = along.between(a.weights[0] * from.inverse_w, b.weights[0] * to.inverse_w);
        weights[second] = along.between(a.weights[1] * from.inverse_w, b.weights[1] * to.inverse_w);
        set_weights(planes, weights);
    }

    // A rectangle's pattern goes by its length, and any other's by the pixels along its major axis.
    Plane advance_stipple(const WindowPoint& from, const WindowPoint& to) {
        if (!state_.stipple->continues || from != stipple_end_)
            stipple_count_ = 0;
        stipple_end_ = to;
        WindowPoint start = from, step{to[0] - from[0], to[1] - from[1]};
        if (state_.line_shape != LineShape::Rectangle) {
            const unsigned major = major_axis(from, to);
            const auto border = [&](double x) { return step[major] > 0 ? std::floor(x) : std::ceil(x); };
            start[major] = border(from[major]);
            step[major] = border(to[major]) - start[major];
            step[1 - major] = 0;
        }
        const double before = stipple_count_, length = std::hypot(step[0], step[1]);
        stipple_count_ += length;
        return length == 0 ? Plane{} + before : Plane::ramp(start, step).between(before, stipple_count_);
    }

    // The rows of the inverse of the matrix whose columns are the vertices' homogeneous window coordinates. Returns its
    // determinant, which has the sign of the visible part's area even when a vertex lies behind the eye.
    double find_homogeneous_planes(PrimitivePlanes& planes) const {
        const Viewport& viewport = viewport_->transform;
        std::array<std::array<double, 3>, 3> h;
        for (unsigned v = 0; v < 3; ++v) {
            const ClipPosition& p = positions_[v];
            h[v] = {p[0] * viewport.scale[0] + p[3] * viewport.offset[0],
                    p[1] * viewport.scale[1] + p[3] * viewport.offset[1], p[3]};
        }
        std::array<Plane, 3> weights;
        for (unsigned v = 0; v < 3; ++v) {
            const auto &a = h[(v + 1) % 3], &b = h[(v + 2) % 3];
            weights[v] = {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
        }
        const double determinant = weights[0].dx * h[0][0] + weights[0].dy * h[0][1] + weights[0].at_origin * h[0][2];
        if (determinant == 0)
            return 0;
        for (Plane& plane : weights)
            plane = {plane.dx / determinant, plane.dy / determinant, plane.at_origin / determinant};
        const auto& [p0, p1, p2] = positions_;
        planes.z =
            (weights[0] * p0[2] + weights[1] * p1[2] + weights[2] * p2[2]) * viewport.scale[2] + viewport.offset[2];
        planes.inverse_w = weights[0] + weights[1] + weights[2];
        set_weights(planes, weights);
        return determinant;
    }

    void add_triangle() {
        const bool is_cut = outside_any_ != 0;
        PrimitivePlanes planes;
        std::array<WindowVertex, 3> window;
        if (!is_cut)
            window = {to_window(positions_[0]), to_window(positions_[1]), to_window(positions_[2])};
        const double area = is_cut ? find_homogeneous_planes(planes)
                                   : twice_the_area(window[0].place, window[1].place, window[2].place);
        drawn_.front_facing = (area > 0) == state_.front_is_clockwise;
        const FaceState& face = drawn_.front_facing ? state_.front : state_.back;
        if (face.is_culled || (area == 0 && face.mode == PolygonMode::Fill))
            return;
        if (!is_cut && area != 0)
            planes = PrimitivePlanes::of_triangle(window);

        corners_.clear();
        double greatest_depth = 0;
        const auto add_corner = [&](const WindowVertex& corner) {
            corners_.push_back(corner.place);
            greatest_depth = std::max(greatest_depth, std::abs(corner.z));
        };
        if (is_cut) {
            const ClipPolygon clipped = clip({0, 1, 2});
            for (const ClipCorner& corner : clipped.view())
                add_corner(to_window(corner.position));
        } else {
            std::for_each(window.begin(), window.end(), add_corner);
        }
        if (corners_.empty())
            return;
        if (face.depth_offset)
            drawn_.depth_offset = face.depth_offset->of_polygon(std::max(std::abs(planes.z.dx), std::abs(planes.z.dy)),
                                                                float(greatest_depth));
        if (face.mode != PolygonMode::Fill)
            return add_outline(face.mode);
        if (state_.draws_rectangles)
            widen_to_rectangle();
        if (Shape* shape = place(corners_, 0))
            shape->primitive.planes = planes;
    }

    void add_outline(PolygonMode mode) {
        stipple_count_ = 0;
        for (unsigned v = 0; v < 3; ++v) {
            if (mode == PolygonMode::Point)
                add_point(v);
            else
                add_line(v, (v + 1) % 3);
        }
    }

    void widen_to_rectangle() {
        WindowPoint low = corners_[0], high = low;
        for (const WindowPoint& corner : corners_) {
            low = {std::min(low[0], corner[0]), std::min(low[1], corner[1])};
            high = {std::max(high[0], corner[0]), std::max(high[1], corner[1])};
        }
        corners_ = {low, {high[0], low[1]}, high, {low[0], high[1]}};
    }

    // An outcode has the clip and cull distances above the volume's planes.
    static constexpr unsigned first_distance_bit = 8;

    const SetupState& state_;
    ShapeList& list_;
    double grid_;
    ClipVolume volume_;
    const DrawViewport* viewport_ = nullptr;
    double stipple_count_ = 0;
    WindowPoint stipple_end_{};

    std::array<const Vertex*, 3> vertices_{};
    std::array<ClipPosition, 3> positions_{};
    unsigned outside_any_ = 0; // the planes that cut it
    DrawnPrimitive drawn_;
    std::vector<WindowPoint> corners_;
};

} // namespace

bool ShapeList::cover(const SetupState& state, const Shape& shape, Coverage& coverage) const {
    const std::span<const WindowPoint> points = corners_of(shape);
    if (points.size() > 2)
        return coverage.set_polygon(points);
    if (points.size() == 1)
        return coverage.set_point(points[0], shape.size);
    if (state.line_shape == LineShape::Rectangle)
        return coverage.set_rectangular_line(points[0], points[1], shape.size);
    // The diamond-exit rule knows only pixels, and a parallelogram is the nearest thing to it among samples.
    if (state.line_shape == LineShape::Parallelogram || state.rules.samples.count > 1)
        return coverage.set_parallelogram_line(points[0], points[1], shape.size);
    const bool leans = state.line_ends_lean_right && major_axis(points[0], points[1]) == 0;
    const auto end = [&](WindowPoint point) {
        if (leans && point[0] == std::floor(point[0]) && point[1] == std::floor(point[1]) + 0.5)
            point[0] += 1.0 / (1 << state.rules.subpixel_bits);
        return point;
    };
    return coverage.set_diamond_line(end(points[0]), end(points[1]), shape.size);
}

DrawCounts set_up_shapes(const SetupState& state, std::span<const Geometry> batches, ShapeList& list) {
    ShapeBuilder builder(state, list);
    for (const Geometry& batch : batches)
        for (const Primitive& primitive : batch.primitives)
            builder.add(batch.vertices, without_adjacency(primitive));
    return builder.counts;
}

} // namespace tepui::runtime

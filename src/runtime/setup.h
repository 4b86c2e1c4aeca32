// Clipping and scan conversion: from a primitive's positions to the pixels that it covers and its plane equations.
//
// Clipping only narrows the coverage. The planes come from the unclipped vertices in homogeneous coordinates (Olano
// and Greer, 1997), so no varying is ever interpolated here. The cost is linear in the rows covered.
#pragma once

#include <span>
#include <vector>

#include "runtime/primitive.h"
#include "runtime/quad.h"
#include "runtime/viewport.h"

namespace tepui::runtime {

// Pixels begin to end - 1 of a row.
struct Span {
    int32_t begin = 0;
    int32_t end = 0;

    bool empty() const { return begin >= end; }
    bool contains(int32_t x) const { return x >= begin && x < end; }
};

class PrimitiveSetup {
public:
    PrimitiveSetup(const Viewport& viewport, uint32_t width, uint32_t height);

    // Takes 1, 2 or 3 vertices, and says whether any row may be covered.
    bool start(std::span<const Vertex* const> vertices, float point_size);

    bool front_facing() const { return front_facing_; }
    Span rows() const { return rows_; }
    Span span(int32_t y) const { return rows_.contains(y) ? spans_[y - rows_.begin] : Span{}; }
    // Sets everything that varies in a quad whose x and y are set.
    void interpolate(Quad& quad) const;

private:
    using Position = std::array<double, 4>;
    struct Plane {
        double dx = 0, dy = 0, at_origin = 0;
        double at(double x, double y) const { return dx * x + dy * y + at_origin; }
    };

    bool start_point(float size);
    bool start_line();
    bool start_triangle();
    bool set_triangle_planes();
    void scan_line(const std::array<double, 2>& from, const std::array<double, 2>& to);
    void scan_polygon(std::span<const Position> corners);
    std::array<double, 2> to_window(const Position& position) const;
    bool set_rows(int64_t begin, int64_t end);
    void cover(int64_t y, int64_t begin, int64_t end);

    Viewport viewport_;
    std::array<Span, 2> bounds_; // the columns and the rows that lie in both the viewport and the framebuffer
    std::array<Position, 3> positions_{};
    std::array<Plane, 3> weights_{}; // each vertex's perspective weight, divided by the pixel's w
    std::array<Plane, 2> point_coord_{};
    bool is_point_ = false;
    bool front_facing_ = true;
    Span rows_;
    std::vector<Span> spans_;
};

} // namespace tepui::runtime

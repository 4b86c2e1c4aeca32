// Plane equations: everything that varies over a primitive is linear in window coordinates, once divided by w.
//
// The planes are kept in doubles, so that a pixel's values do not depend on the tile or quad that it is shaded in, and
// a value that is the same at all vertices comes out exactly.
#pragma once

#include <array>

#include "runtime/coverage.h"

namespace tepui::runtime {

// One place for each lane of a quad.
struct QuadPlaces {
    std::array<double, 4> x, y;

    // The same place in each pixel of the quad whose first pixel is (x, y).
    static QuadPlaces at(int32_t x, int32_t y, const WindowPoint& in_pixel) {
        const double left = x + in_pixel[0], low = y + in_pixel[1];
        return {{left, left + 1, left, left + 1}, {low, low, low + 1, low + 1}};
    }
};

struct Plane {
    double dx = 0, dy = 0, at_origin = 0;

    // 0 at `from` and 1 at `from + step`, and constant at right angles to the step.
    static Plane ramp(const WindowPoint& from, const WindowPoint& step);

    Plane operator*(double factor) const { return {dx * factor, dy * factor, at_origin * factor}; }
    Plane operator+(const Plane& other) const { return {dx + other.dx, dy + other.dy, at_origin + other.at_origin}; }
    Plane operator+(double constant) const { return {dx, dy, at_origin + constant}; }
    // The plane that is `a` where this one is 0, and `b` where it is 1.
    Plane between(double a, double b) const { return *this * (b - a) + a; }

    double at(double x, double y) const { return dx * x + dy * y + at_origin; }
    std::array<float, 4> at(const QuadPlaces& places) const {
        std::array<float, 4> values;
        for (unsigned lane = 0; lane < 4; ++lane)
            values[lane] = float(at(places.x[lane], places.y[lane]));
        return values;
    }
};

// A vertex after clipping and the viewport transform.
struct WindowVertex {
    WindowPoint place{};
    double z = 0;
    double inverse_w = 1;
};

struct PrimitivePlanes {
    Plane z;
    Plane inverse_w;
    // For vertices 1 and 2: the perspective weight, divided by the pixel's w. Vertex 0 has the rest.
    std::array<Plane, 2> weights;
    // The w of those two. It turns their plane into the weight without perspective.
    std::array<double, 2> w{};
    // A point's gl_PointCoord, whose second part falls as y rises. For a line, the first runs from 0 to 1 across it.
    std::array<Plane, 2> coordinates;

    static PrimitivePlanes of_point(const WindowVertex& vertex, double size);
    // The pixels of a wide diamond-exit line repeat the values of the thin one, so they vary `along_major_axis` only.
    static PrimitivePlanes of_line(const WindowVertex& from, const WindowVertex& to, double width,
                                   bool along_major_axis);
    // The triangle must have an area.
    static PrimitivePlanes of_triangle(const std::array<WindowVertex, 3>& vertices);
};

} // namespace tepui::runtime

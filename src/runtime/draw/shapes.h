// Primitive set-up: clipping, culling, polygon modes and plane equations. What comes out is ready to be scanned by any
// worker, in any band of rows.
#pragma once

#include "runtime/draw/renderer.h"

namespace tepui::runtime {

// A point, a line or a convex polygon, in window coordinates.
struct Shape {
    DrawnPrimitive primitive;
    Span rows; // outside which it covers nothing; within its scissor
    uint32_t first_corner = 0, corner_count = 0;
    float size = 0; // of a point or line
    Plane stipple; // of a line: how many pixels of the pattern have gone by
};

struct ShapeList {
    std::vector<Shape> shapes;
    std::vector<WindowPoint> corners;

    std::span<const WindowPoint> corners_of(const Shape& shape) const {
        return std::span(corners).subspan(shape.first_corner, shape.corner_count);
    }
    // Gives the shape to a Coverage that has the state's rules, and says whether it may cover anything.
    bool cover(const SetupState& state, const Shape& shape, Coverage& coverage) const;
};

// Replaces the list, whose shapes point into the batches, and returns the clipper's counts.
DrawCounts set_up_shapes(const SetupState& state, std::span<const Geometry> batches, ShapeList& list);

} // namespace tepui::runtime

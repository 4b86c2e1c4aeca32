// From a primitive's clip coordinates to the pixels that it covers and its plane equations, for callers that have no
// clipper of their own.
//
// Clipping only narrows the coverage. The planes come from the unclipped vertices in homogeneous coordinates (Olano
// and Greer, 1997), so no varying is ever interpolated here.
#pragma once

#include <span>

#include "runtime/clipper.h"
#include "runtime/planes.h"
#include "runtime/primitive.h"
#include "runtime/quad.h"
#include "runtime/viewport.h"

namespace tepui::runtime {

class PrimitiveSetup {
public:
    PrimitiveSetup(const Viewport& viewport, uint32_t width, uint32_t height);

    // Takes 1, 2 or 3 vertices, and says whether any row may be covered.
    bool start(std::span<const Vertex* const> vertices, float point_size);

    bool front_facing() const { return front_facing_; }
    const Coverage& coverage() const { return coverage_; }
    // Sets everything that varies in a quad whose x and y are set.
    void interpolate(Quad& quad) const;

private:
    bool start_point(float size);
    bool start_line(const ClipPolygon& clipped);
    bool start_triangle(const ClipPolygon& clipped);
    bool set_triangle_planes();
    void set_planes(const std::array<Plane, 3>& weights);
    WindowPoint to_window(const ClipPosition& position) const;

    Viewport viewport_;
    std::array<ClipPosition, 3> positions_{};
    Coverage coverage_; // within both the viewport and the framebuffer
    PrimitivePlanes planes_;
    bool is_point_ = false;
    bool front_facing_ = true;
};

} // namespace tepui::runtime

// Sutherland and Hodgman's clipper (1974), in double precision. A cut is measured from the inner end of its edge, so
// that two triangles cut a shared edge alike.
#include "runtime/clipper.h"

#include <algorithm>
#include <utility>

#include "util/bits.h"

namespace tepui::runtime {
namespace {

ClipCorner cut_edge(const ClipCorner& inner, const ClipCorner& outer, double fraction) {
    ClipCorner cut{.vertex = ClipCorner::made_by_cut};
    for (unsigned i = 0; i < 4; ++i)
        cut.position[i] = inner.position[i] + fraction * (outer.position[i] - inner.position[i]);
    for (unsigned i = 0; i < 3; ++i)
        cut.weights[i] = inner.weights[i] + fraction * (outer.weights[i] - inner.weights[i]);
    return cut;
}

template <typename Distance>
void clip_to_plane(Distance distance, bool is_line, ClipPolygon& polygon) {
    decltype(polygon.corners) old;
    const unsigned count = std::exchange(polygon.count, 0);
    std::copy_n(polygon.corners.begin(), count, old.begin());
    const auto add = [&](const ClipCorner& corner) {
        if (polygon.count < polygon.corners.size())
            polygon.corners[polygon.count++] = corner;
    };
    for (unsigned i = 0; i < count; ++i) {
        const ClipCorner &a = old[i], &b = old[(i + 1) % count];
        const double da = distance(a), db = distance(b);
        if (da >= 0)
            add(a);
        // A line has no edge from its end back to its start.
        if ((da >= 0) != (db >= 0) && !(is_line && i == 1))
            add(da >= 0 ? cut_edge(a, b, da / (da - db)) : cut_edge(b, a, db / (db - da)));
    }
}

} // namespace

// Negative outside. The planes are in the order of the outcode's bits.
double ClipVolume::distance(unsigned plane, const ClipPosition& position) const {
    const double w = position[3];
    switch (plane) {
    case 4: return position[2] - near * w;
    case 5: return far * w - position[2];
    case 6: return w - smallest_w;
    default: return guard_band[plane / 2] * w + (plane % 2 == 0 ? position[plane / 2] : -position[plane / 2]);
    }
}

ClipPolygon ClipVolume::clip(std::span<const ClipPosition> vertices, std::span<const VertexDistances> distances) const {
    ClipPolygon polygon;
    unsigned outside_any = 0;
    for (unsigned v = 0; v < vertices.size(); ++v) {
        polygon.corners[polygon.count++] = {vertices[v], {double(v == 0), double(v == 1), double(v == 2)}, uint8_t(v)};
        outside_any |= outcode(vertices[v]);
    }
    const bool is_line = vertices.size() == 2;
    for_each_bit((outside_any & not_finite) == 0 ? outside_any : 0, [&](unsigned plane) {
        clip_to_plane([&](const ClipCorner& corner) { return distance(plane, corner.position); }, is_line, polygon);
    });
    for (const VertexDistances& at : distances) {
        const auto weighted = [&](const ClipCorner& corner) {
            return corner.weights[0] * at[0] + corner.weights[1] * at[1] + corner.weights[2] * at[2];
        };
        clip_to_plane(weighted, is_line, polygon);
    }
    // A primitive that passes through the eye is seen edge on, and rounding can leave its cut there with no w at all.
    const auto is_behind = [](const ClipCorner& corner) { return corner.position[3] <= 0; };
    if ((outside_any & not_finite) != 0 || polygon.count < vertices.size() ||
        std::any_of(polygon.view().begin(), polygon.view().end(), is_behind))
        polygon.count = 0;
    return polygon;
}

} // namespace tepui::runtime

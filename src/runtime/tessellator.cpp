// Triangles and quads are built as rings of sides, each running counter-clockwise, and the band between two parallel
// sides is filled by one strip. A strip depends only on the sizes of its two sides, which gives the specifications'
// rules that the interior does not depend on the outer levels, nor one edge's triangles on another edge's level.
#include "runtime/tessellator.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace tepui::runtime {
namespace {

constexpr int32_t whole_edge = 1 << 16;

// An edge cut by one level. With fractional spacing, the two shorter segments are those nearest its middle.
class Subdivision {
public:
    Subdivision(TessSpacing spacing, float level) {
        const float least = spacing == TessSpacing::FractionalEven ? 2 : 1;
        const float most = max_tess_level - (spacing == TessSpacing::FractionalOdd ? 1 : 0);
        level_ = level > least ? std::min(level, most) : least; // a NaN becomes the least
        segments_ = unsigned(std::ceil(level_));
        if (spacing == TessSpacing::Equal)
            level_ = segments_;
        else if (segments_ % 2 != unsigned(least) % 2)
            ++segments_;
    }

    // An inner level of 1 counts as a little more, so that there is an interior to join the outer edges to.
    static Subdivision inner(TessSpacing spacing, float level) {
        constexpr float just_over_one = 1 + 0x1p-23F;
        return {spacing, std::max(just_over_one, level)};
    }

    unsigned segments() const { return segments_; }

    // The place of point `i`, from 0 to whole_edge. The second half mirrors the first.
    int32_t operator[](unsigned i) const {
        if (2 * i > segments_)
            return whole_edge - (*this)[segments_ - i];
        const double place = 2 * i == segments_ ? 0.5 : 2 * i + 1 == segments_ ? 0.5 - 0.5 / level_ : i / level_;
        return int32_t(std::lround(place * whole_edge));
    }

private:
    double level_; // one over the length of the longer segments
    unsigned segments_;
};

class PatchBuilder {
public:
    PatchBuilder(const TessMode& mode, const TessLevels& levels, TessellatedPatch& patch)
        : mode_(mode), levels_(levels), patch_(patch) {}

    void build_isolines() {
        const Subdivision lines(TessSpacing::Equal, levels_.outer[0]), along = outer(1);
        for (unsigned line = 0; line < lines.segments(); ++line) {
            for (unsigned i = 0; i <= along.segments(); ++i) {
                const uint32_t point = add_point(along[i], lines[line]);
                if (i != 0)
                    patch_.indices.insert(patch_.indices.end(), {point - 1, point});
            }
        }
    }

    void build_triangles() {
        // Counter-clockwise from the corner at u = 1 come the edges w = 0, u = 0 and v = 0.
        const std::array<Subdivision, 3> edges{outer(2), outer(0), outer(1)};
        Ring ring = add_ring(
            3, [&](unsigned side) { return edges[side].segments(); },
            [&](unsigned side, unsigned i) { return add_triangle_point(side, edges[side][i], 0); });
        const Subdivision inner = Subdivision::inner(mode_.spacing, levels_.inner[0]);
        const unsigned depths = is_undivided() ? 0 : inner.segments() / 2;
        for (unsigned depth = 1; depth <= depths; ++depth) {
            Ring next = add_ring(
                3, [&](unsigned) { return inner.segments() - 2 * depth; },
                [&](unsigned side, unsigned i) { return add_triangle_point(side, inner[depth + i], inner[depth]); });
            join_rings(ring, next);
            ring = std::move(next);
        }
        // What is left in the middle is a point or a triangle.
        if (ring[0].size() == 2)
            add_triangle(ring[0][0], ring[1][0], ring[2][0]);
    }

    void build_quads() {
        // Counter-clockwise from the origin come the edges v = 0, u = 1, v = 1 and u = 0.
        const std::array<Subdivision, 4> edges{outer(1), outer(2), outer(3), outer(0)};
        const Ring ring = add_ring(
            4, [&](unsigned side) { return edges[side].segments(); },
            [&](unsigned side, unsigned i) {
                const auto [u, v] = around_rectangle(side, edges[side][i], whole_edge, whole_edge);
                return add_point(u, v);
            });
        if (is_undivided())
            return add_quad(ring[0][0], ring[1][0], ring[2][0], ring[3][0]);

        // The interior is a grid, which may have shrunk to a line or a point.
        const Subdivision across = Subdivision::inner(mode_.spacing, levels_.inner[0]);
        const Subdivision up = Subdivision::inner(mode_.spacing, levels_.inner[1]);
        const auto columns = int32_t(across.segments() - 2), rows = int32_t(up.segments() - 2);
        const auto grid = [first = uint32_t(patch_.points.size()), columns](int32_t x, int32_t y) {
            return first + uint32_t(y * (columns + 1) + x);
        };
        for (int32_t y = 0; y <= rows; ++y) {
            for (int32_t x = 0; x <= columns; ++x) {
                add_point(across[x + 1], up[y + 1]);
                if (x == 0 || y == 0)
                    continue;
                // Diagonals point to the middle, so that every triangle joins two rings, as dEQP's pictures expect.
                if ((2 * x <= columns) == (2 * y <= rows))
                    add_quad(grid(x - 1, y - 1), grid(x, y - 1), grid(x, y), grid(x - 1, y));
                else
                    add_quad(grid(x, y - 1), grid(x, y), grid(x - 1, y), grid(x - 1, y - 1));
            }
        }
        Ring border(4);
        for (unsigned side = 0; side < 4; ++side) {
            for (int32_t i = 0; i <= (side % 2 == 0 ? columns : rows); ++i) {
                const auto [x, y] = around_rectangle(side, i, columns, rows);
                border[side].push_back(grid(x, y));
            }
        }
        join_rings(ring, border);
    }

private:
    using Side = std::vector<uint32_t>; // its last point is the next side's first
    using Ring = std::vector<Side>;

    Subdivision outer(unsigned edge) const { return {mode_.spacing, levels_.outer[edge]}; }

    bool is_undivided() const {
        const auto is_one = [&](float level) { return Subdivision(mode_.spacing, level).segments() == 1; };
        return std::all_of(levels_.outer.begin(), levels_.outer.begin() + outer_level_count(mode_.domain), is_one) &&
               std::all_of(levels_.inner.begin(), levels_.inner.begin() + inner_level_count(mode_.domain), is_one);
    }

    static std::array<int32_t, 2> around_rectangle(unsigned side, int32_t along, int32_t width, int32_t height) {
        switch (side) {
        case 0: return {along, 0};
        case 1: return {width, along};
        case 2: return {width - along, height};
        default: return {0, height - along};
        }
    }

    uint32_t add_point(int32_t u, int32_t v) {
        patch_.points.push_back({float(u) / whole_edge, float(v) / whole_edge});
        return uint32_t(patch_.points.size() - 1);
    }

    // The point that lies square to the place `along` an outer side, on the ring whose corner lies square to `inset`.
    uint32_t add_triangle_point(unsigned side, int32_t along, int32_t inset) {
        const int32_t third = (inset + 1) / 3;
        std::array<int32_t, 3> weights;
        weights[side] = whole_edge - along - third;
        weights[(side + 1) % 3] = along - third;
        weights[(side + 2) % 3] = 2 * third;
        return add_point(weights[0], weights[1]);
    }

    // A ring whose sides have no segments is a single point.
    static Ring add_ring(unsigned sides, auto segments_of, auto add) {
        if (segments_of(0) == 0)
            return Ring(sides, Side{add(0, 0)});
        Ring ring(sides);
        for (unsigned side = 0; side < sides; ++side)
            for (unsigned i = 0; i < segments_of(side); ++i)
                ring[side].push_back(add(side, i));
        for (unsigned side = 0; side < sides; ++side)
            ring[side].push_back(ring[(side + 1) % sides][0]);
        return ring;
    }

    // Takes its corners counter-clockwise.
    void add_triangle(uint32_t a, uint32_t b, uint32_t c) {
        patch_.indices.insert(patch_.indices.end(), {a, mode_.clockwise ? c : b, mode_.clockwise ? b : c});
    }

    void add_quad(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
        add_triangle(a, b, c);
        add_triangle(a, c, d);
    }

    // Each segment makes a triangle with a point of the other side. They are taken in the order of their middles, as
    // if both sides were evenly cut and the inner one were short of a segment at each end.
    void join_sides(std::span<const uint32_t> outside, std::span<const uint32_t> inside) {
        const size_t outer_segments = outside.size() - 1, inner_segments = inside.size() - 1;
        for (size_t i = 0, j = 0; i < outer_segments || j < inner_segments;) {
            const bool outer_is_next = (2 * i + 1) * (inner_segments + 2) <= (2 * j + 3) * outer_segments;
            if (j == inner_segments || (i < outer_segments && outer_is_next)) {
                add_triangle(outside[i], outside[i + 1], inside[j]);
                ++i;
            } else {
                add_triangle(outside[i], inside[j + 1], inside[j]);
                ++j;
            }
        }
    }

    void join_rings(const Ring& outside, const Ring& inside) {
        for (size_t side = 0; side < outside.size(); ++side)
            join_sides(outside[side], inside[side]);
    }

    const TessMode& mode_;
    const TessLevels& levels_;
    TessellatedPatch& patch_;
};

} // namespace

void TessellatedPatch::append_primitives(uint32_t first, uint32_t id, Provoking provoking,
                                         std::vector<Primitive>& primitives) const {
    const auto corners = uint8_t(vertices_per_primitive);
    for (size_t index = 0; index < indices.size(); index += corners) {
        Primitive primitive{corners, {}, id, uint8_t(provoking == Provoking::Last ? corners - 1 : 0)};
        for (unsigned i = 0; i < corners; ++i)
            primitive.vertices[i] = first + indices[index + i];
        primitives.push_back(primitive);
    }
}

const TessellatedPatch& Tessellator::tessellate(const TessMode& mode, const TessLevels& levels) {
    if (mode == mode_ && levels == levels_)
        return patch_;
    mode_ = mode;
    levels_ = levels;
    patch_.points.clear();
    patch_.indices.clear();
    patch_.vertices_per_primitive = mode.point_mode ? 1 : mode.domain == TessDomain::Isolines ? 2 : 3;
    if (!std::all_of(levels.outer.begin(), levels.outer.begin() + outer_level_count(mode.domain),
                     [](float level) { return level > 0; }))
        return patch_;

    PatchBuilder builder(mode, levels, patch_);
    switch (mode.domain) {
    case TessDomain::Isolines: builder.build_isolines(); break;
    case TessDomain::Triangles: builder.build_triangles(); break;
    case TessDomain::Quads: builder.build_quads(); break;
    }
    if (mode.point_mode) {
        patch_.indices.resize(patch_.points.size());
        std::iota(patch_.indices.begin(), patch_.indices.end(), 0);
    }
    return patch_;
}

} // namespace tepui::runtime

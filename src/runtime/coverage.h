// Scan conversion: which samples of which pixels a polygon, line or point covers.
//
// Corners are snapped to a grid and edges are walked in integers, so two triangles that share an edge neither overlap
// nor leave a gap, and the result does not depend on the bounds. Every shape here covers one run of pixels in a row,
// so coverage is a span for each row and sample, and the cost is linear in the rows.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace tepui::runtime {

inline constexpr unsigned max_samples = 8;

// Pixels begin to end - 1 of a row or a column.
struct Span {
    int32_t begin = 0;
    int32_t end = 0;

    bool empty() const { return begin >= end; }
    bool contains(int32_t x) const { return x >= begin && x < end; }
    Span within(Span other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
};

// In pixels. Pixel (0, 0) has its centre at (0.5, 0.5).
using WindowPoint = std::array<double, 2>;

struct SamplePattern {
    unsigned count = 1;
    // From the pixel's corner, in multiples of 1/256.
    std::array<WindowPoint, max_samples> positions{{{0.5, 0.5}}};
    std::array<uint8_t, max_samples> centroid_order{0, 1, 2, 3, 4, 5, 6, 7};

    // Where a centroid varying is taken, given a bit for each covered sample: at the centre if that lies between two
    // of them, or all or none are covered, and otherwise at the first in centroid_order.
    WindowPoint centroid(unsigned covered) const;
};

// Who gets a sample that lies exactly on an edge. Of two sides, it is always the one at higher x. For a horizontal
// edge, the names hold when row 0 is at the top.
enum class FillRule : uint8_t { TopLeft, BottomLeft };

struct RasterRules {
    unsigned subpixel_bits = 8; // at most 8
    FillRule fill_rule = FillRule::TopLeft;
    SamplePattern samples;
};

// Bit 4 * sample + lane, for the lanes of a quad.
using QuadCoverage = uint32_t;
// Every sample of lane 0.
inline constexpr QuadCoverage first_lane_samples = 0x11111111;

// The lanes that have some sample.
constexpr unsigned covered_lanes(QuadCoverage coverage) {
    coverage |= coverage >> 16;
    return (coverage | coverage >> 4 | coverage >> 8 | coverage >> 12) & 15;
}

// A bit for each sample of one lane.
constexpr unsigned covered_samples(unsigned coverage, unsigned lane) {
    unsigned bits = coverage >> lane & first_lane_samples;
    bits = (bits | bits >> 3) & 0x03030303;
    bits = (bits | bits >> 6) & 0x000f000f;
    return (bits | bits >> 12) & 0xff;
}

// The inverse of that, for lane 0.
constexpr QuadCoverage coverage_of_samples(unsigned samples) {
    QuadCoverage bits = (samples & 0x0f) | (samples & 0xf0) << 12;
    bits = (bits | bits << 6) & 0x03030303;
    return (bits | bits << 3) & first_lane_samples;
}

// The axis, 0 for x or 1 for y, along which a line runs further.
inline unsigned major_axis(const WindowPoint& from, const WindowPoint& to) {
    return std::abs(to[0] - from[0]) >= std::abs(to[1] - from[1]) ? 0 : 1;
}

class Coverage {
public:
    // Nothing outside these columns and rows is covered from now on.
    void configure(const RasterRules& rules, Span columns, Span rows);
    // The pixels whose centres lie from `low` up to `high`.
    static Span pixels_between(double low, double high);

    // Each replaces the shape, and says whether it may cover anything.
    bool set_polygon(std::span<const WindowPoint> corners); // convex, of either winding
    bool set_point(const WindowPoint& centre, double size);
    // A rectangle, whose ends are perpendicular to the line.
    bool set_rectangular_line(const WindowPoint& from, const WindowPoint& to, double width);
    // A parallelogram, whose ends lie along the minor axis.
    bool set_parallelogram_line(const WindowPoint& from, const WindowPoint& to, double width);
    // By OpenGL's diamond-exit rule, for one sample in a pixel. The width is rounded to whole pixels.
    bool set_diamond_line(const WindowPoint& from, const WindowPoint& to, double width);

    Span rows() const { return rows_; }
    Span span(int32_t y, unsigned sample = 0) const {
        return rows_.contains(y) ? spans_[(y - rows_.begin) * samples_ + sample] : nothing();
    }

    // Calls visit(x, y, coverage) for each quad that has any, row by row, for as long as it returns true.
    template <typename Visit>
    void for_each_quad(Visit visit) const {
        if (samples_ == 1)
            visit_quads<1>(visit);
        else if (samples_ <= 4)
            visit_quads<4>(visit);
        else
            visit_quads<max_samples>(visit);
    }

private:
    using FixedPoint = std::array<int64_t, 2>;

    // Any span widens this one to itself.
    Span nothing() const { return {bounds_[0].end, bounds_[0].begin}; }
    FixedPoint snap(const WindowPoint& point) const;
    bool set_rows(int64_t begin, int64_t end);
    void cover(int64_t y, unsigned sample, int64_t begin, int64_t end);
    void scan_edge(FixedPoint low, FixedPoint high, unsigned sample);

    template <unsigned Samples, typename Visit>
    void visit_quads(Visit& visit) const {
        for (int32_t y = rows_.begin & ~1; y < rows_.end; y += 2) {
            std::array<Span, 2 * Samples> spans;
            Span all = nothing();
            for (unsigned i = 0; i < spans.size(); ++i) {
                spans[i] = i / 2 < samples_ ? span(y + int32_t(i % 2), i / 2) : nothing();
                if (!spans[i].empty())
                    all = {std::min(all.begin, spans[i].begin), std::max(all.end, spans[i].end)};
            }
            for (int32_t x = all.begin & ~1; x < all.end; x += 2) {
                unsigned coverage = 0;
                for (unsigned i = 0; i < spans.size(); ++i)
                    coverage |= (unsigned{spans[i].contains(x)} | unsigned{spans[i].contains(x + 1)} << 1) << 2 * i;
                if (coverage != 0 && !visit(x, y, QuadCoverage(coverage)))
                    return;
            }
        }
    }

    unsigned subpixel_bits_ = 8;
    unsigned samples_ = 1;

    std::array<FixedPoint, max_samples> sample_positions_{};
    int64_t row_bias_ = 0; // 1 if an edge takes the samples at its higher end, and not those at its lower
    std::array<Span, 2> bounds_; // the columns and the rows
    Span rows_;
    std::vector<Span> spans_;
};

} // namespace tepui::runtime

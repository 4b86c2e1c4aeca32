// Coordinates are in 1/256 of a pixel whatever the rules' precision, which only makes the grid coarser.
#include "runtime/coverage.h"

#include <cmath>

#include "util/error.h"

namespace tepui::runtime {

namespace {

constexpr unsigned fixed_bits = 8;
constexpr int64_t fixed_pixel = 1 << fixed_bits, fixed_half = fixed_pixel / 2;
// Keeps the products of two coordinates within 64 bits.
constexpr double max_window_coordinate = 1e6;
constexpr size_t max_corners = 32;

// A NaN goes to the lower limit.
int64_t to_fixed(double window, unsigned bits) {
    const double limited =
        window > -max_window_coordinate ? std::min(window, max_window_coordinate) : -max_window_coordinate;
    return std::llrint(limited * (1 << bits)) * (1 << (fixed_bits - bits));
}

int64_t ceil_divide(int64_t dividend, int64_t divisor) {
    return dividend / divisor + (dividend % divisor > 0 ? 1 : 0);
}

// The first pixel in which the place `offset` is not below the coordinate.
int64_t first_pixel(int64_t coordinate, int64_t offset = fixed_half) {
    return (coordinate - offset + fixed_pixel - 1) >> fixed_bits;
}

// A line lights a pixel when it leaves the diamond that joins the middles of the pixel's sides. Along its major axis
// it passes through one diamond at each step. OpenGL settles ties by moving the line a little towards lower x.
class DiamondLine {
public:
    using Point = std::array<int64_t, 2>;

    DiamondLine(const Point& from, const Point& to, unsigned major)
        : from_(from), major_(major), is_rising_(to[major] > from[major]), run_(std::abs(to[major] - from[major])),
          rise_((to[1 - major] - from[1 - major]) * (is_rising_ ? 1 : -1)) {}

    int64_t minor_pixel(int64_t step) const {
        const int64_t along = step * fixed_pixel + fixed_half - from_[major_];
        return ceil_divide(from_[1 - major_] * run_ + along * rise_, run_ * fixed_pixel) - 1;
    }

    // For a point of the line: the border between the steps whose diamonds it has left and those that are to come.
    int64_t border_at(const Point& point) const {
        const int64_t step = first_pixel(point[major_], 0) - 1;
        Point offset;
        offset[major_] = point[major_] - (step * fixed_pixel + fixed_half);
        offset[1 - major_] = point[1 - major_] - (minor_pixel(step) * fixed_pixel + fixed_half);
        const int64_t distance = std::abs(offset[0]) + std::abs(offset[1]);
        const bool is_inside = distance < fixed_half || (distance == fixed_half && offset[0] > 0);
        const bool has_left = !is_inside && (offset[major_] > 0) == is_rising_;
        return step + (has_left == is_rising_ ? 1 : 0);
    }

private:
    Point from_;
    unsigned major_;
    bool is_rising_;
    int64_t run_, rise_;
};

} // namespace

WindowPoint SamplePattern::centroid(unsigned covered) const {
    constexpr WindowPoint centre{0.5, 0.5};
    const auto is_covered = [covered](unsigned sample) { return (covered >> sample & 1) != 0; };
    if (covered == (1U << count) - 1)
        return centre;
    for (unsigned a = 0; a < count; ++a)
        for (unsigned b = 0; b < a; ++b)
            if (is_covered(a) && is_covered(b) && positions[a][0] + positions[b][0] == 1 &&
                positions[a][1] + positions[b][1] == 1)
                return centre;
    for (const unsigned sample : centroid_order)
        if (sample < count && is_covered(sample))
            return positions[sample];
    return centre;
}

void Coverage::configure(const RasterRules& rules, Span columns, Span rows) {
    TEPUI_CHECK(rules.subpixel_bits <= fixed_bits && rules.samples.count >= 1 && rules.samples.count <= max_samples);
    subpixel_bits_ = rules.subpixel_bits;
    samples_ = rules.samples.count;
    for (unsigned sample = 0; sample < samples_; ++sample)
        for (unsigned axis = 0; axis < 2; ++axis)
            sample_positions_[sample][axis] = to_fixed(rules.samples.positions[sample][axis], fixed_bits);
    row_bias_ = rules.fill_rule == FillRule::BottomLeft ? 1 : 0;
    bounds_ = columns.empty() || rows.empty() ? std::array<Span, 2>{} : std::array{columns, rows};
    rows_ = {};
}

Span Coverage::pixels_between(double low, double high) {
    return {int32_t(first_pixel(to_fixed(low, fixed_bits))), int32_t(first_pixel(to_fixed(high, fixed_bits)))};
}

Coverage::FixedPoint Coverage::snap(const WindowPoint& point) const {
    return {to_fixed(point[0], subpixel_bits_), to_fixed(point[1], subpixel_bits_)};
}

bool Coverage::set_polygon(std::span<const WindowPoint> corners) {
    TEPUI_CHECK(corners.size() <= max_corners);
    std::array<FixedPoint, max_corners> fixed;
    int64_t lowest = INT32_MAX, highest = INT32_MIN;
    for (size_t i = 0; i < corners.size(); ++i) {
        fixed[i] = snap(corners[i]);
        lowest = std::min(lowest, fixed[i][1]);
        highest = std::max(highest, fixed[i][1]);
    }
    int64_t begin = INT32_MAX, end = INT32_MIN;
    for (unsigned sample = 0; sample < samples_; ++sample) {
        begin = std::min(begin, first_pixel(lowest + row_bias_, sample_positions_[sample][1]));
        end = std::max(end, first_pixel(highest + row_bias_, sample_positions_[sample][1]));
    }
    if (!set_rows(begin, end))
        return false;
    for (size_t i = 0, previous = corners.size() - 1; i < corners.size(); previous = i++) {
        const bool rises = fixed[previous][1] <= fixed[i][1];
        for (unsigned sample = 0; sample < samples_; ++sample)
            scan_edge(fixed[rises ? previous : i], fixed[rises ? i : previous], sample);
    }
    return true;
}

// A row's span runs between the two edges that cross it, so each edge widens it to the first pixel on its right.
void Coverage::scan_edge(FixedPoint low, FixedPoint high, unsigned sample) {
    const auto [sample_x, sample_y] = sample_positions_[sample];
    const int64_t dx = high[0] - low[0], dy = high[1] - low[1];
    const int64_t end = std::min<int64_t>(first_pixel(high[1] + row_bias_, sample_y), rows_.end);
    for (int64_t y = std::max<int64_t>(first_pixel(low[1] + row_bias_, sample_y), rows_.begin); y < end; ++y) {
        const int64_t rise = y * fixed_pixel + sample_y - low[1];
        const int64_t x = ceil_divide((low[0] - sample_x) * dy + dx * rise, dy * fixed_pixel);
        cover(y, sample, x, x);
    }
}

bool Coverage::set_point(const WindowPoint& centre, double size) {
    const double left = centre[0] - size / 2, right = centre[0] + size / 2;
    const double low = centre[1] - size / 2, high = centre[1] + size / 2;
    return set_polygon(std::array<WindowPoint, 4>{{{left, low}, {right, low}, {right, high}, {left, high}}});
}

bool Coverage::set_rectangular_line(const WindowPoint& from, const WindowPoint& to, double width) {
    if (snap(from) == snap(to))
        return set_rows(0, 0);
    const double dx = to[0] - from[0], dy = to[1] - from[1], scale = width / 2 / std::sqrt(dx * dx + dy * dy);
    const auto beside = [&](const WindowPoint& end, double side) {
        return WindowPoint{end[0] - side * dy * scale, end[1] + side * dx * scale};
    };
    return set_polygon(std::array{beside(from, 1), beside(from, -1), beside(to, -1), beside(to, 1)});
}

bool Coverage::set_parallelogram_line(const WindowPoint& from, const WindowPoint& to, double width) {
    // A sample on an end belongs to the line that starts there. Where the fill rule says otherwise, the line is moved
    // back by one step of the grid.
    const unsigned major = major_axis(from, to);
    const bool rises = to[major] > from[major], keeps_low_end = major == 0 || row_bias_ == 0;
    const double shift = rises == keeps_low_end ? 0 : (rises ? -1.0 : 1.0) / (1 << subpixel_bits_);
    const auto beside = [&](WindowPoint end, double side) {
        end[major] += shift;
        end[1 - major] += side * width / 2;
        return end;
    };
    return set_polygon(std::array{beside(from, 1), beside(from, -1), beside(to, -1), beside(to, 1)});
}

// A wide line is a thin one that is moved along its minor axis, with each pixel repeated that way.
bool Coverage::set_diamond_line(const WindowPoint& from, const WindowPoint& to, double width) {
    TEPUI_CHECK(samples_ == 1);
    const unsigned major = major_axis(from, to), minor = 1 - major;
    const int64_t pixels = std::max<int64_t>((to_fixed(width, fixed_bits) + fixed_half) >> fixed_bits, 1);
    FixedPoint a = snap(from), b = snap(to);
    a[minor] -= (pixels - 1) * fixed_half;
    b[minor] -= (pixels - 1) * fixed_half;
    if (a[major] == b[major])
        return set_rows(0, 0);
    if (!set_rows(first_pixel(std::min(a[1], b[1])) - 2, first_pixel(std::max(a[1], b[1])) + 1 + pixels))
        return false;
    const DiamondLine line(a, b, major);
    const int64_t start = line.border_at(a), stop = line.border_at(b);
    const int64_t end = std::min<int64_t>(a[major] < b[major] ? stop : start, bounds_[major].end);
    for (int64_t step = std::max<int64_t>(a[major] < b[major] ? start : stop, bounds_[major].begin); step < end;
         ++step) {
        const int64_t first = line.minor_pixel(step);
        const std::array<int64_t, 2> along{step, step + 1}, across{first, first + pixels};
        const auto &columns = major == 0 ? along : across, &rows = major == 0 ? across : along;
        for (int64_t y = std::max<int64_t>(rows[0], rows_.begin); y < std::min<int64_t>(rows[1], rows_.end); ++y)
            cover(y, 0, columns[0], columns[1]);
    }
    return true;
}

bool Coverage::set_rows(int64_t begin, int64_t end) {
    const auto bounded = [&](int64_t y) { return int32_t(std::clamp<int64_t>(y, bounds_[1].begin, bounds_[1].end)); };
    rows_ = {bounded(begin), bounded(end)};
    if (rows_.empty()) {
        rows_ = {};
        return false;
    }
    const size_t count = size_t(rows_.end - rows_.begin) * samples_;
    if (spans_.size() < count)
        spans_.resize(count);
    std::fill_n(spans_.begin(), count, nothing());
    return true;
}

// Widens the span of a row that lies in rows_.
void Coverage::cover(int64_t y, unsigned sample, int64_t begin, int64_t end) {
    Span& span = spans_[(y - rows_.begin) * samples_ + sample];
    span.begin = int32_t(std::clamp<int64_t>(begin, bounds_[0].begin, span.begin));
    span.end = int32_t(std::clamp<int64_t>(end, span.end, bounds_[0].end));
}

} // namespace tepui::runtime

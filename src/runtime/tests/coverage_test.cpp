#include "runtime/coverage.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "runtime/planes.h"
#include "util/bits.h"

namespace tepui::runtime {
namespace {

constexpr SamplePattern rotated_grid{
    4, {{{0.375, 0.125}, {0.875, 0.375}, {0.125, 0.625}, {0.625, 0.875}}}, {0, 2, 1, 3}};

// x, y and sample.
using CoveredSamples = std::set<std::array<int, 3>>;

CoveredSamples samples_of(const Coverage& coverage) {
    CoveredSamples samples;
    coverage.for_each_quad([&](int x, int y, QuadCoverage bits) {
        for_each_bit(bits, [&](int bit) { samples.insert({x + bit % 2, y + bit / 2 % 2, bit / 4}); });
        return true;
    });
    return samples;
}

Coverage coverage_in_window(const RasterRules& rules = {}) {
    Coverage coverage;
    coverage.configure(rules, {0, 16}, {0, 16});
    return coverage;
}

// The rule as OpenGL states it: the moved segment meets the pixel's diamond, and does not end in it.
bool exits_diamond(WindowPoint from, WindowPoint to, int x, int y) {
    const auto turned = [&](const WindowPoint& p) {
        const double dx = p[0] - 1e-5 - (x + 0.5), dy = p[1] - 1e-10 - (y + 0.5);
        return WindowPoint{dx + dy, dx - dy};
    };
    const WindowPoint a = turned(from), b = turned(to);
    double enter = 0, leave = 2;
    for (unsigned axis = 0; axis < 2; ++axis) {
        const double low = (-0.5 - a[axis]) / (b[axis] - a[axis]), high = (0.5 - a[axis]) / (b[axis] - a[axis]);
        enter = std::max(enter, std::min(low, high));
        leave = std::min(leave, std::max(low, high));
    }
    return enter < leave && leave < 1;
}

TEST(Coverage, AFanCoversEachSampleOnce) {
    for (const FillRule rule : {FillRule::TopLeft, FillRule::BottomLeft}) {
        Coverage coverage = coverage_in_window({6, rule, rotated_grid});
        // The hub is a sample, and so are many points of the spokes.
        const WindowPoint hub{7.375, 8.125};
        const std::vector<WindowPoint> rim{{-1, -1}, {7.375, -1}, {17, -1},    {17, 8.125},
                                           {17, 17}, {-1, 17},    {-1, 8.125}, {-1, -1}};
        std::map<std::array<int, 3>, int> hits;
        for (size_t i = 0; i + 1 < rim.size(); ++i) {
            coverage.set_polygon(std::array{hub, rim[i], rim[i + 1]});
            for (const auto& sample : samples_of(coverage))
                EXPECT_EQ(++hits[sample], 1);
        }
        EXPECT_EQ(hits.size(), 16U * 16 * 4);
    }
}

TEST(Coverage, TheFillRuleAndThePrecisionSettleTies) {
    const auto pixels = [](const RasterRules& rules, double centre) {
        Coverage coverage = coverage_in_window(rules);
        coverage.set_point({centre, centre}, 1);
        return samples_of(coverage);
    };
    EXPECT_EQ(pixels({}, 3), (CoveredSamples{{2, 2, 0}}));
    EXPECT_EQ(pixels({8, FillRule::BottomLeft}, 3), (CoveredSamples{{2, 3, 0}}));
    EXPECT_EQ(pixels({8}, 3.01), (CoveredSamples{{3, 3, 0}}));
    EXPECT_EQ(pixels({4}, 3.01), (CoveredSamples{{2, 2, 0}}));
}

TEST(Coverage, LinesFollowTheDiamondExitRule) {
    std::mt19937 random(1);
    Coverage coverage = coverage_in_window();
    const auto coordinate = [&] { return double(random() % 4096) / 256; };
    for (unsigned line = 0; line < 300; ++line) {
        const WindowPoint from{coordinate(), coordinate()}, to{coordinate(), coordinate()};
        CoveredSamples expected;
        for (int pixel = 0; pixel < 256; ++pixel)
            if (exits_diamond(from, to, pixel % 16, pixel / 16))
                expected.insert({pixel % 16, pixel / 16, 0});
        coverage.set_diamond_line(from, to, 1);
        EXPECT_EQ(samples_of(coverage), expected) << "line " << line;
    }
}

TEST(Coverage, ALineLightsItsFirstPixelAndNotItsLast) {
    Coverage coverage = coverage_in_window();
    coverage.set_diamond_line({5.5, 1.5}, {3.5, 1.5}, 1);
    EXPECT_EQ(samples_of(coverage), (CoveredSamples{{4, 1, 0}, {5, 1, 0}}));
    coverage.set_diamond_line({1.5, 3.5}, {1.5, 4.5}, 2.6);
    EXPECT_EQ(samples_of(coverage), (CoveredSamples{{0, 3, 0}, {1, 3, 0}, {2, 3, 0}}));
}

TEST(Coverage, ARectangularLineHasPerpendicularEnds) {
    Coverage coverage = coverage_in_window();
    coverage.set_rectangular_line({4.2, 4.2}, {10.2, 10.2}, 4);
    const CoveredSamples samples = samples_of(coverage);
    EXPECT_TRUE(samples.contains({3, 5, 0}));
    EXPECT_FALSE(samples.contains({3, 4, 0}));
    EXPECT_FALSE(samples.contains({5, 8, 0}));
}

TEST(Coverage, TheCentroidIsTheCentreOrACoveredSample) {
    EXPECT_EQ(rotated_grid.centroid(0b1001), (WindowPoint{0.5, 0.5}));
    EXPECT_EQ(rotated_grid.centroid(0b1100), rotated_grid.positions[2]);
    EXPECT_EQ(rotated_grid.centroid(0b1010), rotated_grid.positions[1]);
}

TEST(Planes, ATriangleInterpolatesInPerspective) {
    const auto planes = PrimitivePlanes::of_triangle({{{{1, 1}, 0, 1}, {{9, 1}, 1, 0.25}, {{1, 9}, 0, 1}}});
    EXPECT_DOUBLE_EQ(planes.z.at(5, 1), 0.5);
    EXPECT_DOUBLE_EQ(planes.weights[0].at(5, 1) / planes.inverse_w.at(5, 1), 0.2);
    EXPECT_DOUBLE_EQ(planes.weights[0].at(5, 1) * planes.w[0], 0.5);
}

} // namespace
} // namespace tepui::runtime

// The tessellator against the counts, coordinates and invariance rules of the OpenGL and Vulkan specifications.
#include "runtime/tessellator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace tepui::runtime {
namespace {

using DomainPlace = std::pair<float, float>;
using DomainTriangles = std::set<std::set<DomainPlace>>;

constexpr std::array tess_spacings{TessSpacing::Equal, TessSpacing::FractionalOdd, TessSpacing::FractionalEven};
constexpr std::array tess_test_levels{0.5F, 1.0F, 1.3F, 2.0F, 3.0F, 4.7F, 9.0F, 100.0F};

TessellatedPatch tessellated(const TessMode& mode, const TessLevels& levels) {
    return Tessellator().tessellate(mode, levels);
}

// The places, in rising order, at which the edge v = 0 is cut. Both domains take its level from outer[1].
std::vector<float> bottom_edge(const TessellatedPatch& patch) {
    std::set<float> places;
    for (const TessPoint& point : patch.points)
        if (point.v == 0)
            places.insert(point.u);
    return {places.begin(), places.end()};
}

DomainTriangles triangles_where(const TessellatedPatch& patch, auto keep) {
    DomainTriangles triangles;
    for (size_t first = 0; first < patch.indices.size(); first += 3) {
        std::set<DomainPlace> corners;
        for (size_t i = first; i < first + 3; ++i)
            corners.emplace(patch.points[patch.indices[i]].u, patch.points[patch.indices[i]].v);
        if (std::all_of(corners.begin(), corners.end(), keep))
            triangles.insert(corners);
    }
    return triangles;
}

// No triangle is turned over, their areas make up the domain's, and no edge is used twice in one direction.
void expect_exact_cover(const TessMode& mode, const TessLevels& levels) {
    const TessellatedPatch patch = tessellated(mode, levels);
    std::set<std::pair<uint32_t, uint32_t>> edges;
    double total = 0;
    for (size_t first = 0; first < patch.indices.size(); first += 3) {
        double area = 0;
        for (size_t i = 0; i < 3; ++i) {
            const uint32_t from = patch.indices[first + i], to = patch.indices[first + (i + 1) % 3];
            const TessPoint a = patch.points.at(from), b = patch.points.at(to);
            area += (double{a.u} * b.v - double{b.u} * a.v) / (mode.clockwise ? -2 : 2);
            ASSERT_TRUE(edges.emplace(from, to).second);
        }
        ASSERT_GE(area, 0);
        total += area;
    }
    EXPECT_EQ(total, mode.domain == TessDomain::Quads ? 1 : 0.5);
}

TEST(Tessellator, TrianglesCoverTheDomainOnceInTheGivenWinding) {
    for (const TessDomain domain : {TessDomain::Triangles, TessDomain::Quads})
        for (const TessSpacing spacing : tess_spacings)
            for (const float inner : tess_test_levels)
                for (const float outer : {1.0F, 2.5F, 64.0F})
                    expect_exact_cover({domain, spacing, outer == 2.5F}, {{outer, 1, 5, outer}, {inner, outer}});
}

TEST(Tessellator, LevelsOfOneLeaveThePatchWhole) {
    const TessLevels ones{{1, 1, 1, 1}, {1, 1}};
    EXPECT_EQ(tessellated({TessDomain::Triangles}, ones).primitive_count(), 1U);
    EXPECT_EQ(tessellated({TessDomain::Quads, TessSpacing::FractionalOdd}, ones).primitive_count(), 2U);
    EXPECT_EQ(tessellated({TessDomain::Quads, TessSpacing::FractionalEven}, ones).primitive_count(), 8U);
}

TEST(Tessellator, AnInnerLevelOfOneGrowsWhenAnEdgeIsCut) {
    const TessLevels levels{{2, 1, 1, 1}, {1, NAN}};
    EXPECT_EQ(tessellated({TessDomain::Triangles}, levels).points.size(), 4U + 1);
    EXPECT_EQ(tessellated({TessDomain::Quads}, levels).points.size(), 5U + 1);
    EXPECT_EQ(tessellated({TessDomain::Quads, TessSpacing::FractionalOdd}, levels).points.size(), 6U + 4);
}

TEST(Tessellator, OnlyTheDomainsOwnOuterLevelsDiscard) {
    EXPECT_TRUE(tessellated({TessDomain::Quads}, {{1, 1, 1, 0}, {1, 1}}).points.empty());
    EXPECT_TRUE(tessellated({TessDomain::Triangles}, {{1, NAN, 1, 1}, {1, 1}}).indices.empty());
    EXPECT_EQ(tessellated({TessDomain::Triangles}, {{1, 1, 1, -1}, {-1, 0}}).primitive_count(), 1U);
    EXPECT_EQ(tessellated({TessDomain::Isolines}, {{1, 1, 0, 0}, {}}).primitive_count(), 1U);
}

TEST(Tessellator, EachOuterLevelCutsItsOwnEdge) {
    const TessLevels levels{{2, 3, 4, 5}, {6, 7}};
    const auto count = [&](TessDomain domain, auto on_edge) {
        const TessellatedPatch patch = tessellated({domain}, levels);
        return std::count_if(patch.points.begin(), patch.points.end(), on_edge);
    };
    EXPECT_EQ(count(TessDomain::Triangles, [](TessPoint p) { return p.u == 0; }), 3);
    EXPECT_EQ(count(TessDomain::Triangles, [](TessPoint p) { return p.u + p.v == 1; }), 5);
    EXPECT_EQ(count(TessDomain::Quads, [](TessPoint p) { return p.u == 0; }), 3);
    EXPECT_EQ(count(TessDomain::Quads, [](TessPoint p) { return p.u == 1; }), 5);
    EXPECT_EQ(count(TessDomain::Quads, [](TessPoint p) { return p.v == 1; }), 6);
    // The first inner level counts columns: the middle one has 6 inner points, and meets no cut of an outer edge.
    EXPECT_EQ(count(TessDomain::Quads, [](TessPoint p) { return p.u == 0.5F; }), 6);
}

TEST(Tessellator, InnerTrianglesLieSquareToTheOuterCuts) {
    const TessellatedPatch patch = tessellated({TessDomain::Triangles}, {{1, 1, 1}, {3}});
    ASSERT_EQ(patch.points.size(), 6U);
    EXPECT_NEAR(patch.points[3].u, 5.0 / 9, 1e-4);
    EXPECT_NEAR(patch.points[3].v, 2.0 / 9, 1e-4);
}

TEST(Tessellator, AnEdgeIsSymmetricAndDependsOnItsLevelAlone) {
    for (const TessSpacing spacing : tess_spacings) {
        for (const float level : tess_test_levels) {
            const std::vector<float> edge =
                bottom_edge(tessellated({TessDomain::Triangles, spacing}, {{3, level, 7}, {4}}));
            EXPECT_EQ(edge, bottom_edge(tessellated({TessDomain::Quads, spacing}, {{1, level, 2, 9}, {5, 8}})));
            for (size_t i = 0; i < edge.size(); ++i)
                EXPECT_EQ(edge[i], 1 - edge[edge.size() - 1 - i]);
        }
    }
}

TEST(Tessellator, FractionalSpacingHasTwoShorterSegments) {
    const auto edge = [](TessSpacing spacing, float level) {
        return bottom_edge(tessellated({TessDomain::Isolines, spacing}, {{1, level}}));
    };
    EXPECT_EQ(edge(TessSpacing::FractionalOdd, 4), (std::vector<float>{0, 0.25, 0.375, 0.625, 0.75, 1}));
    EXPECT_EQ(edge(TessSpacing::FractionalEven, 3.2F), (std::vector<float>{0, 0.3125, 0.5, 0.6875, 1}));
    EXPECT_EQ(edge(TessSpacing::Equal, 3.2F), (std::vector<float>{0, 0.25, 0.5, 0.75, 1}));
    EXPECT_EQ(edge(TessSpacing::FractionalOdd, 100).size(), 64U);
    EXPECT_EQ(edge(TessSpacing::FractionalEven, 100).size(), 65U);
}

TEST(Tessellator, TheInteriorDependsOnNeitherOuterLevelsNorWinding) {
    for (const TessDomain domain : {TessDomain::Triangles, TessDomain::Quads}) {
        const auto inside = [&](DomainPlace p) {
            const float far = domain == TessDomain::Quads ? std::max(p.first, p.second) : p.first + p.second;
            return p.first > 0 && p.second > 0 && far < 1;
        };
        const DomainTriangles interior = triangles_where(tessellated({domain}, {{1, 2, 3, 4}, {7, 5}}), inside);
        EXPECT_FALSE(interior.empty());
        EXPECT_EQ(interior,
                  triangles_where(tessellated({domain, TessSpacing::Equal, true}, {{9, 1, 30, 2}, {7, 5}}), inside));
    }
}

TEST(Tessellator, IsolinesAreEvenlySpacedAndStopShortOfTheTop) {
    const TessellatedPatch patch = tessellated({TessDomain::Isolines, TessSpacing::FractionalOdd}, {{3.5F, 3}});
    std::map<float, unsigned> segments;
    for (size_t first = 0; first < patch.indices.size(); first += 2)
        ++segments[patch.points[patch.indices[first + 1]].v];
    EXPECT_EQ(segments, (std::map<float, unsigned>{{0, 3}, {0.25F, 3}, {0.5F, 3}, {0.75F, 3}}));
}

TEST(Tessellator, PointModeGivesEachPointOnce) {
    Tessellator tessellator;
    const TessLevels levels{{2, 2, 2, 2}, {2, 2}};
    EXPECT_EQ(tessellator.tessellate({TessDomain::Quads}, levels).primitive_count(), 8U);
    const TessellatedPatch& patch = tessellator.tessellate({.domain = TessDomain::Quads, .point_mode = true}, levels);
    EXPECT_EQ(patch.vertices_per_primitive, 1U);
    EXPECT_EQ(patch.indices, (std::vector<uint32_t>{0, 1, 2, 3, 4, 5, 6, 7, 8}));
}

} // namespace
} // namespace tepui::runtime

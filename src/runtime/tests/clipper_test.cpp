#include "runtime/clipper.h"

#include <cmath>
#include <vector>

#include <gtest/gtest.h>

namespace tepui::runtime {
namespace {

ClipPolygon clip_to(const ClipVolume& volume, const std::vector<ClipPosition>& vertices) {
    return volume.clip(vertices);
}

TEST(Clipper, CutsACornerOffATriangleAndKeepsItsOrder) {
    const ClipPolygon polygon = clip_to({}, {{0, 0, 0, 1}, {0, 0, -4, 1}, {1, 1, 1.0 / 3, 1}});
    ASSERT_EQ(polygon.count, 4U);
    EXPECT_EQ(polygon.corners[0].vertex, 0);
    EXPECT_EQ(polygon.corners[1].vertex, ClipCorner::made_by_cut);
    EXPECT_EQ(polygon.corners[1].position, (ClipPosition{0, 0, -1, 1}));
    EXPECT_EQ(polygon.corners[1].weights, (std::array<double, 3>{0.75, 0.25, 0}));
    EXPECT_EQ(polygon.corners[3].vertex, 2);
}

TEST(Clipper, CutsASharedEdgeAlikeFromEitherSide) {
    const ClipPosition inner{0.1, 0.3, 0.7, 1.1}, outer{0.9, -0.3, 7.7, 1.3};
    EXPECT_EQ(clip_to({}, {inner, outer, {0, 0, 0, 1}}).corners[1].position,
              clip_to({}, {outer, inner, {0, 1, 0, 1}}).corners[0].position);
}

TEST(Clipper, CutsALineAtBothEndsAndKeepsItsDirection) {
    const ClipPolygon line = clip_to({.guard_band = {2, 2}}, {{-8, 0, 0, 1}, {8, 0, 0, 1}});
    ASSERT_EQ(line.count, 2U);
    EXPECT_DOUBLE_EQ(line.corners[0].position[0], -2);
    EXPECT_DOUBLE_EQ(line.corners[1].position[0], 2);
}

TEST(Clipper, FollowsTheDepthRange) {
    const std::vector<ClipPosition> point{{0, 0, -0.5, 1}};
    EXPECT_EQ(clip_to({}, point).count, 1U);
    EXPECT_EQ(clip_to({.near = 0}, point).count, 0U);
    EXPECT_EQ(clip_to({.near = 0, .clips_near = false, .clips_far = false}, point).count, 1U);
}

TEST(Clipper, DropsWhatIsBehindTheEyeOrNotANumber) {
    EXPECT_EQ(clip_to({.clips_near = false, .clips_far = false}, {{0, 0, 0, -1}, {1, 0, 0, -1}}).count, 0U);
    EXPECT_EQ(clip_to({}, {{0, 0, 0, 1}, {1, 0, 0, 1}, {0, NAN, 0, 1}}).count, 0U);
}

} // namespace
} // namespace tepui::runtime

#include "runtime/rasterizer.h"

#include <gtest/gtest.h>

namespace tepui::runtime {

namespace {

// Draws into a float image, with one varying that the shader returns as its colour.
class Drawing : public testing::Test {
protected:
    static constexpr uint32_t side = 32;

    Drawing() {
        vertices.reset(1);
        state.viewport = Viewport::covering(side, side);
    }
    void vertex(std::array<float, 4> position, float value, float distance = 0) {
        const uint32_t index = vertices.append();
        vertices[index] = {position, 4, {distance}};
        vertices.varyings(index)[0] = as_bits(value);
    }
    void draw(Topology topology) {
        std::vector<Primitive> primitives;
        assemble(topology, 0, vertices.size(), primitives);
        const Surface surface{{Layout::R32, Numeric::Float}, side, side, reinterpret_cast<uint8_t*>(image.data())};
        const auto shader = [&](const QuadBatch& batch, std::span<QuadOutput> outputs) {
            front_facing = batch.front_facing;
            for (size_t q = 0; q < outputs.size(); ++q)
                for_each_bit(batch.quads[q].coverage, [&](unsigned lane) {
                    ++shaded;
                    outputs[q].color[0][lane][0] = as_bits(batch.interpolate(0, batch.quads[q].perspective[lane]));
                });
        };
        rasterize(state, short_cuts, vertices, primitives, shader, {side, side, {surface}, depth});
        vertices.reset(1);
    }
    void cover_window(float value, float z = 0) {
        for (unsigned corner = 0; corner < 4; ++corner)
            vertex({corner % 2 == 0 ? -1.0F : 1.0F, corner < 2 ? -1.0F : 1.0F, z, 1}, value, corner % 2 == 0 ? -1 : 3);
        draw(Topology::TriangleStrip);
    }
    float at(unsigned x, unsigned y) const { return image[y * side + x]; }
    long count(float value) const { return std::count(image.begin(), image.end(), value); }

    RasterState state;
    ShortCuts short_cuts;
    ShadedVertices vertices;
    std::vector<float> image = std::vector<float>(side * side);
    std::vector<float> depth = std::vector<float>(side * side, 1);
    unsigned shaded = 0;
    bool front_facing = false;
};

} // namespace

TEST(Assembly, StripsWithAdjacencyFollowTheSpecification) {
    std::vector<Primitive> primitives;
    assemble(Topology::TriangleStripAdjacency, 1, 11, primitives);
    ASSERT_EQ(primitives.size(), 3U);
    EXPECT_EQ(primitives[0].vertices, (std::array<uint32_t, 6>{1, 2, 3, 7, 5, 4}));
    EXPECT_EQ(primitives[1].vertices, (std::array<uint32_t, 6>{5, 1, 3, 6, 7, 9}));
    EXPECT_EQ(primitives[2].vertices, (std::array<uint32_t, 6>{5, 3, 7, 10, 9, 8}));
}

TEST_F(Drawing, SharedEdgesAreShadedOnce) {
    cover_window(1);
    EXPECT_EQ(shaded, side * side);
    EXPECT_EQ(count(1), side * side);
    EXPECT_TRUE(front_facing);
}

TEST_F(Drawing, InterpolatesInPerspectiveThroughTheNearPlane) {
    // A floor at y = -1 that runs from behind the eye, seen with w = distance. The varying is the distance.
    vertex({-100, -1, -3, -1}, -1);
    vertex({0, -1, 18, 20}, 20);
    vertex({100, -1, -3, -1}, -1);
    draw(Topology::Triangles);
    EXPECT_NEAR(at(16, 7), 16 / 8.5, 1e-5);
    EXPECT_EQ(at(16, 20), 0);
    EXPECT_FALSE(front_facing);
}

TEST_F(Drawing, ClipsAndTestsDepth) {
    state.depth_test = true;
    state.clip_mask = 1;
    cover_window(1, -0.5F);
    state.clip_mask = 0;
    cover_window(2);
    EXPECT_EQ(count(1), side * 24);
    EXPECT_EQ(at(7, 0), 2);
    EXPECT_EQ(depth[8], 0.25);
}

TEST_F(Drawing, DrawsPointsAndLines) {
    state.program_point_size = true;
    vertex({0, 0, 0, 1}, 1);
    draw(Topology::Points);
    EXPECT_EQ(count(1), 16);
    vertex({-1, -0.97F, 0, 1}, 0);
    vertex({1, -0.97F, 0, 1}, 32);
    draw(Topology::Lines);
    EXPECT_EQ(shaded, 16 + side);
    EXPECT_NEAR(at(5, 0), 5.5, 1e-5);
}

TEST_F(Drawing, ShortCutsGiveTheSamePixels) {
    short_cuts.position_independent = true;
    cover_window(1);
    EXPECT_EQ(count(1), side * side);
    EXPECT_LE(shaded, 2 * 4 * max_batch_quads);

    std::vector<uint32_t> last_read(side * side / 4);
    last_read[17] = 1;
    short_cuts = {last_read};
    cover_window(2);
    EXPECT_EQ(count(2), 4);
    EXPECT_EQ(at(3, 3), 2);
}

} // namespace tepui::runtime

// What the back end does otherwise for a660 and a750, each against the nir interpreter.
#include "freedreno/ir3/tests/built.h"

namespace tepui::ir3 {
namespace {

class LaterChip : public testing::TestWithParam<const char*> {
protected:
    static Built build(const std::string& text) { return Built(text, {}, GetParam()); }
};

TEST_P(LaterChip, AddsThreeAtOnce) {
    const Built built = build(kernel("", "data[id] = (x ^ 5u) + (x >> 3) + (id | 9u);"));
    EXPECT_TRUE(built.matches_interpreter());
    EXPECT_EQ(built.count("sad.s32"), 1U);
}

TEST_P(LaterChip, BranchesWherePredicationWouldIdle) {
    const Built built = build(kernel("", "if (x % 2u == 0u) data[id] = x;"));
    EXPECT_TRUE(built.matches_interpreter());
    EXPECT_EQ(built.count("prede"), 0U);
}

TEST_P(LaterChip, ShufflesInTheQuadsOfAFragmentShader) {
    const Built built = build(fragment("void main() { color = vec4(subgroupQuadSwapDiagonal(v.xy), v.xy); }",
                                       "450\n#extension GL_KHR_shader_subgroup_quad : require"));
    EXPECT_TRUE(built.matches_interpreter());
}

INSTANTIATE_TEST_SUITE_P(Ir3, LaterChip, testing::Values("a660", "a750"));

TEST(Ir3LaterChips, TheSeventhGenerationLocksAndInvalidates) {
    const std::string text =
        kernel("", "data[id] = x; memoryBarrierBuffer(); barrier(); data[64u + id] = data[id ^ 1u];");
    const Built built(text, {}, "a750");
    EXPECT_TRUE(built.matches_interpreter());
    EXPECT_EQ(built.count("ccinv") + built.count("unlock"), 2U);
    EXPECT_EQ(Built(text, {}, "a660").count("lock"), 0U);
}

TEST(Ir3LaterChips, ASmallRegisterFileTakesSingleWavesOfALargeShader) {
    const std::string text = fragment("void main() { color = v; }");
    EXPECT_EQ(Built(text, {}, "a660").launch.wave_lanes, adreno::double_wave_lanes);
    const Built large(text, {.min_threads = true}, "a660");
    EXPECT_TRUE(large.matches_interpreter());
    EXPECT_EQ(large.launch.wave_lanes, adreno::single_wave_lanes);
}

} // namespace
} // namespace tepui::ir3

#include "broadcom/simulator/tests/bench.h"
#include "util/bits.h"

namespace tepui::qpu {
namespace {

Lanes lanes_from(float first, float step) {
    Lanes lanes;
    for (unsigned lane = 0; lane < lane_count; ++lane)
        lanes[lane] = as_bits(first + step * float(lane));
    return lanes;
}

class QpuVertices : public QpuBench {
protected:
    QpuVertices() {
        vpm.reset(4);
        vpm.rows[0].fill(7);
        start.vpm = &vpm;
    }

    Vpm vpm;
};

TEST_F(QpuVertices, AStoreDestroysTheInputInItsRow) {
    ASSERT_EQ(run("ldvpmv_in rf4, 0|stvpmv 0, 0|stvpmv 1, rf4|vpmwt -"), "");
    EXPECT_EQ(vpm.rows[1].lanes[5], 7U);
    vpm.rows[0].fill(7);
    EXPECT_TRUE(mentions(run("stvpmv 0, 0|ldvpmv_in rf4, 0|stvpmv 1, rf4|vpmwt -"), "the thread has overwritten"));
}

TEST_F(QpuVertices, GathersAndScattersByLane) {
    vpm.rows_per_vertex = 2;
    vpm.vertex_rows.resize(4);
    vpm.vertex_rows[1].fill(10);
    vpm.vertex_rows[3].fill(11);
    ASSERT_EQ(run("eidx r0|and r0, r0, 1|ldvpmg_in rf4, 1, r0|add r1, r0, 2|stvpmd r1, rf4|vpmwt -"), "");
    EXPECT_EQ(vpm.rows[2].lanes[4], 10U);
    EXPECT_EQ(vpm.rows[3].lanes[5], 11U);
    EXPECT_EQ(vpm.rows[3].undefined, 0x5555);
}

TEST_F(QpuVertices, MisuseFaults) {
    EXPECT_TRUE(mentions(run("stvpmv 4, r0"), "undefined"));
    EXPECT_TRUE(mentions(run("stvpmv 4, 4"), "outside the thread's 4 rows"));
    EXPECT_TRUE(mentions(run("eidx r0|stvpmv r0, 0"), "differs between lanes"));
    EXPECT_TRUE(mentions(run("stvpmv 0, 0"), "vpmwt is missing"));
    EXPECT_TRUE(mentions(run("ldvary.r0"), "only fragment threads"));
}

TEST_F(QpuVertices, Version33UsesStreams) {
    device = &v3d33;
    ASSERT_EQ(
        run("ldunif|vpmsetup -, r5|ldvpm; ldunif|vpmsetup -, r5|mov vpm, 1|add vpm, r3, r3", {0x6840c000, 0x0140c001}),
        "");
    EXPECT_EQ(vpm.rows[2].lanes[9], 14U);
    EXPECT_TRUE(mentions(run("ldvpm"), "no read is set up"));
}

class QpuFragments : public QpuBench {
protected:
    static constexpr uint32_t one_float = 0xffffff3c, interpolated_depth = 0xffffff84;

    QpuFragments() {
        start.pixels = &pixels;
        payload = {{0, lanes_from(2, 0)}};
        // Two texels, of 0.25 and 0.75.
        const std::vector<uint32_t> texels = {as_bits(0.25F), as_bits(0.75F)};
        runtime::Texture texture{memory.allocate_words("texture", texels).address(),
                                 {runtime::Layout::R32, runtime::Numeric::Float}};
        texture.size = {2, 1, 1};
        states.textures.push_back({texture});
        states.samplers.emplace_back();
    }

    // Runs `body`, and writes rf4 to the red channel.
    std::string shade(const std::string& body, std::vector<uint32_t> uniforms = {}) {
        pixels.reset();
        uniforms.push_back(one_float);
        return run(body + "|mov tlbu, rf4", uniforms);
    }
    float red(unsigned lane) const { return as_float(pixels.colors[0].samples[0][0][lane]); }

    Pixels pixels{v3d42};
};

TEST_F(QpuFragments, TheConstantTermArrivesOneInstructionLate) {
    pixels.varyings = {{lanes_from(0, 1), lanes_from(100, 0)}, {lanes_from(0, 0), lanes_from(1000, 0)}};
    ASSERT_EQ(shade("ldvary.r0|fmul r1, r0, rf0; ldvary.r2|fadd r1, r1, r5|fadd rf4, r1, r5"), "");
    EXPECT_EQ(red(3), 1106);
    EXPECT_TRUE(mentions(shade("ldvary.r0|mov rf4, r5|ldvary.r0"), "r5, which nothing wrote"));
    EXPECT_TRUE(mentions(shade("ldvary.rf4"), "having read 1 of its 2 varyings"));
}

TEST_F(QpuFragments, DerivativesUseHelperLanes) {
    start.live = 1;
    ASSERT_EQ(shade("eidx r0|itof r0, r0|fmul r0, r0, r0|fdx r1, r0|fdy r2, r0|fmul r2, r2, 8.0|fadd rf4, r1, r2"), "");
    EXPECT_EQ(red(0), 33);
    EXPECT_TRUE(mentions(shade("ldunif|mov tmua, r5|ldtmu.r0|fdx rf4, r0", {buffer}), "took no part in a load"));
    EXPECT_EQ(shade("ldunif|mov tmuau, r5|ldtmu.r0|fdx rf4, r0", {buffer, 0xffffff7f}), "");
}

TEST_F(QpuFragments, DiscardedLanesNeitherSurviveNorStore) {
    ASSERT_EQ(shade("eidx r0|and.pushz -, r0, 1|setmsf.ifa -, 0|shl r0, r0, 2|mov tmud, 1|ldunif|add tmua, r5, r0|"
                    "tmuwt -|mov tlbu, r0|mov rf4, 0",
                    {buffer, interpolated_depth}),
              "");
    EXPECT_EQ(pixels.survivors, 0xaaaa);
    EXPECT_EQ(word(0), 0U);
    EXPECT_EQ(word(1), 1U);
    EXPECT_TRUE(mentions(shade("mov tlbu, 0|setmsf -, 0", {interpolated_depth}), "after the depth write"));
}

TEST_F(QpuFragments, ColoursDefaultToPairsOfHalves) {
    ASSERT_EQ(run("mov r0, 0.5|vfpack tlb, r0, 1.0|vfpack tlb, r0, 4.0"), "");
    EXPECT_EQ(red(0), 0.5F);
    EXPECT_EQ(as_float(pixels.colors[0].samples[0][3][0]), 4);
    pixels.reset();
    EXPECT_TRUE(mentions(run("mov tlb, 0"), "in the middle of a colour"));
    pixels.reset();
    EXPECT_TRUE(mentions(run("nop"), "without a write to the tile buffer"));
}

TEST_F(QpuFragments, LookupsReturnHalvesOrWords) {
    const uint32_t state = ListedTextureStates::state_address(0);
    const std::string lookup = "wrtmuc|wrtmuc|mov tmut, 0|mov tmus, 0.5|ldtmu.r0|";
    ASSERT_EQ(shade(lookup + "mov rf4, r0", {state | 1, state | 1}), "");
    EXPECT_EQ(red(0), 0.75F);
    ASSERT_EQ(shade(lookup + "fmov rf4, r0.h", {state | 2, state}), "");
    EXPECT_EQ(red(0), 1);
    EXPECT_TRUE(mentions(shade("wrtmuc|wrtmuc|mov tmus, 0", {state | 1, state}), "lacks a coordinate"));
    EXPECT_TRUE(mentions(shade(lookup, {2 * state | 1, state}), "no texture state"));
}

TEST_F(QpuFragments, ANeighboursGarbageCoordinateFaultsOnlyIfUndefinedValuesAreTrapped) {
    const uint32_t state = ListedTextureStates::state_address(0);
    states.samplers[0].min_filter = runtime::Filter::Nearest;
    states.samplers[0].mag_filter = runtime::Filter::Linear;
    const std::string all_but_lane_0 = "tmuwt rf5|eidx r0|mov.pushz -, r0|mov.ifna rf5, 0.5|"
                                       "wrtmuc|wrtmuc|mov tmut, 0|mov tmus, rf5|ldtmu.rf4|mov.ifa rf4, 0";
    EXPECT_TRUE(mentions(shade(all_but_lane_0, {state | 1, state | 1}), "undefined in lane 1"));
    counters.trap_undefined = false;
    EXPECT_EQ(shade(all_but_lane_0, {state | 1, state | 1}), "");
}

TEST_F(QpuFragments, ACubeQuadIsMeasuredInThePlaneOfEachLanesFace) {
    states.textures[0].texture.dimension = runtime::Dimension::Cube;
    states.textures[0].texture.size = {16, 16, 1};
    states.textures[0].texture.layers = 6;
    // Lane 1 looks at (-0.5, 0, 1). Lane 0 looks at (-1.5, 0, 1), on the next face: 8 texels away in lane 1's plane.
    Lanes x, z;
    for (unsigned lane = 0; lane < lane_count; ++lane) {
        x[lane] = as_bits(lane % 2 == 0 ? -1 : -0.5F);
        z[lane] = as_bits(lane % 2 == 0 ? 1 / 1.5F : 1);
    }
    payload = {{0, x}, {1, z}};
    const uint32_t state = ListedTextureStates::state_address(0), query_lod = 0x1f00000;
    ASSERT_EQ(shade("wrtmuc|wrtmuc|wrtmuc|mov tmut, 0|mov tmur, rf1|mov tmuscm, rf0|ldtmu.rf4",
                    {state | 2, state | 1, query_lod}),
              "");
    EXPECT_NEAR(red(1), 3, 1e-5);
    EXPECT_NEAR(red(3), 3, 1e-5);
}

TEST_F(QpuFragments, AGatherReturnsItsTexelsRowByRow) {
    const uint32_t state = ListedTextureStates::state_address(0), gather = 0xf00082;
    const std::string lookup = "wrtmuc|wrtmuc|wrtmuc|mov tmut, 0.5|";
    for (unsigned word = 0; word < 4; ++word) {
        ASSERT_EQ(shade(lookup + "mov tmus, 0.5|ldtmu.rf4", {state | 1U << word, state | 1, gather}), "");
        EXPECT_EQ(red(0), word % 2 == 0 ? 0.25F : 0.75F) << word;
    }
    EXPECT_TRUE(mentions(shade(lookup + "mov tmusf, 0", {state | 1, 1, 0xf00002}), "must not turn off the automatic"));
}

TEST_F(QpuFragments, ReadsAndWritesEachSample) {
    constexpr uint32_t one_float_by_sample = 0xffffff38;
    pixels.read_color = [](unsigned, unsigned sample) { return ColorLanes{lanes_from(10.0F * float(sample), 1)}; };
    ASSERT_EQ(run("thrsw|thrsw|nop|ldtlbu.rf4|ldtlb.rf5|ldtlb.rf6|ldtlb.rf7|"
                  "mov tlbu, rf7|mov tlb, rf6|mov tlb, rf5|mov tlb, rf4",
                  {one_float_by_sample, one_float_by_sample}),
              "");
    EXPECT_TRUE(pixels.colors[0].per_sample);
    EXPECT_EQ(red(2), 32);
    EXPECT_EQ(as_float(pixels.colors[0].samples[2][0][1]), 11);
    pixels.reset();
    EXPECT_TRUE(mentions(run("mov tlbu, 0", {one_float_by_sample}), "in the middle of a colour"));
}

TEST_F(QpuFragments, AReadNeedsTheScoreboard) {
    const std::string early_read = "thrsw|nop|nop|ldtlbu.rf4|thrsw|thrsw|nop";
    pixels.read_color = [](unsigned, unsigned) { return ColorLanes{}; };
    pixels.scoreboard = Pixels::Scoreboard::AtFirstSwitch;
    EXPECT_EQ(shade(early_read, {one_float}), "");
    pixels.scoreboard = Pixels::Scoreboard::AtLastSwitch;
    EXPECT_TRUE(mentions(shade(early_read, {one_float}), "before the last switch"));
    EXPECT_EQ(shade("thrsw|thrsw|nop|ldtlbu.rf4", {one_float}), "");
}

TEST_F(QpuFragments, Version42HasFourColourTargets) {
    EXPECT_EQ(run("mov tlbu, 0", {0xffffff24}), "");
    pixels.reset();
    EXPECT_TRUE(mentions(run("mov tlbu, 0", {0xffffff1c}), "no colour target 4"));
}

TEST_F(QpuFragments, Version33FiltersAndComparesOnlyWithHalves) {
    device = &v3d33;
    const uint32_t state = ListedTextureStates::state_address(0) | 1;
    EXPECT_TRUE(mentions(shade("mov tmu, 0.5|mov tmu, 0|mov tmul, 0", {3 << 8, state}), "neither filter nor compare"));
    const std::string lookup = "mov tmu, 0.5|mov tmul, 0|ldtmu|fmov rf4, r4.l";
    states.textures[0].sampler.mag_filter = runtime::Filter::Linear;
    EXPECT_TRUE(mentions(shade(lookup, {1 << 9, state}), "neither filter nor compare"));
    states.textures[0].returns_32_bit = false;
    ASSERT_EQ(shade(lookup, {1 << 9, state}), "");
    EXPECT_EQ(red(0), 0.5F);
}

TEST_F(QpuFragments, Version33LookupsTakeTheirUniformsImplicitly) {
    device = &v3d33;
    ASSERT_EQ(shade("mov tmu, 0.25|mov tmul, 0|ldtmu|mov rf4, r4", {1 << 9, ListedTextureStates::state_address(0) | 1}),
              "");
    EXPECT_EQ(red(0), 0.25F);
}

} // namespace
} // namespace tepui::qpu

#include <gtest/gtest.h>

#include "freedreno/isa/tests/hazard_cases.h"
#include "freedreno/simulator/tests/bench.h"

namespace tepui::adreno {
namespace {

TEST(AdrenoSimulator, FaultsOnEachMissingDelayOrFlag) {
    for (const HazardCase& test : hazard_cases) {
        EXPECT_EQ(simulate(test.program(test.enough)).fault, "") << test.before;
        EXPECT_TRUE(faults_with(test.program(test.too_little), test.complaint)) << test.before;
    }
}

TEST(AdrenoSimulator, ChecksIndexedRegistersAsTheyRun) {
    const std::string index = "mova a0.x, 1\n (rpt5)nop\n";
    EXPECT_TRUE(faults_with(index + "rcp r1.y, r0.x\n mov.u32u32 r2.x, r<a0.x + 4>\n end", "(ss)"));
    EXPECT_TRUE(faults_with(index + "mov.u32u32 r<a0.x + 4>, 1\n mov.u32u32 r2.x, r1.y\n end", "delay"));
    EXPECT_TRUE(faults_with(index + "mov.u32u32 r<a0.x + 15>, 1\n end", "outside"));
}

TEST(AdrenoSimulator, DivergentLanesRejoinOnlyAtJp) {
    const auto loop = [](const std::string& flag) {
        return "mov.u32u32 r1.x, 0\n top: (rpt2)nop\n (nop3) add.u r1.x, r1.x, 1\n cmps.u.le p0.y, r1.x, r0.x\n"
               "(rpt5)nop\n br p0.y, #top\n" +
               flag + "nop" + store_r1x;
    };
    EXPECT_EQ(simulate(loop("(jp)")).words, (std::vector<uint32_t>{1, 2, 3, 4}));
    EXPECT_TRUE(faults_with(loop(""), "(jp)"));
}

TEST(AdrenoSimulator, PredicationAndMergedHalves) {
    EXPECT_EQ(simulate("cmps.u.lt p0.x, r0.x, 1\n mov.u16u16 hr2.x, 5\n (rpt4)nop\n predt\n mov.u16u16 hr2.y, 1\n"
                       "predf\n mov.u16u16 hr2.y, 2\n prede" +
                       store_r1x)
                  .words,
              (std::vector<uint32_t>{0x10005, 0x20005, 0x20005, 0x20005}));
}

TEST(AdrenoSimulator, BarrierOrdersWaves) {
    const Outcome outcome =
        simulate("shl.b r2.x, r0.x, 2\n (rpt2)nop\n xor.b r2.y, r2.x, 256\n (rpt5)nop\n"
                 "stl.u32 l[r2.x], r0.x, 1\n bar.g\n (sy)(ss)nop\n ldl.u32 r1.x, l[r2.y], 1\n (ss)nop" +
                     store_r1x,
                 128);
    EXPECT_EQ(outcome.fault, "");
    EXPECT_EQ(outcome.words[3], 67U);
    EXPECT_EQ(outcome.words[67], 3U);
}

TEST(AdrenoSimulator, TheBranchStackHoldsOnlyWhatTheLaunchAsksFor) {
    const std::string three_places = "cmps.u.eq p0.x, r0.x, 0\n cmps.u.eq p0.y, r0.x, 1\n cmps.u.eq p0.z, r0.x, 2\n"
                                     "(rpt5)nop\n br p0.x, #a\n br p0.y, #b\n br p0.z, #c\n nop\n"
                                     "c: (jp)nop\n b: (jp)nop\n a: (jp)end";
    const auto fault_with = [&](uint32_t entries) {
        return simulate(three_places, 4, [&](ShaderState& shader) { shader.branch_stack = entries; }).fault;
    };
    EXPECT_EQ(fault_with(3), "");
    EXPECT_NE(fault_with(2).find("lanes wait at 3 addresses"), std::string::npos);
}

TEST(AdrenoSimulator, ABarrierNeedsTheWholeWorkgroupResident) {
    const auto opens = [](uint32_t lanes, uint32_t vec4s, uint32_t entries) {
        const Outcome outcome = simulate("bar.g\n (sy)(ss)end", 1024, [&](ShaderState& shader) {
            shader.wave_lanes = lanes;
            shader.full_registers = vec4s;
            shader.branch_stack = entries;
        });
        EXPECT_TRUE(outcome.fault.empty() || outcome.fault.find("meet at a barrier") != std::string::npos);
        return outcome.fault.empty();
    };
    EXPECT_TRUE(opens(64, 12, 8));
    EXPECT_FALSE(opens(64, 13, 8));
    EXPECT_FALSE(opens(64, 12, 9));
    EXPECT_TRUE(opens(128, 12, 16));
    EXPECT_FALSE(opens(128, 13, 16));
}

TEST(AdrenoSimulator, ADoubleWaveHasFourWordsOfLaneMask) {
    const Outcome outcome = simulate("(rpt3)movmsk r48.x\n (ss)mov.u32u32 r1.x, r48.w" + store_r1x, 100,
                                     [](ShaderState& shader) { shader.wave_lanes = 128; });
    EXPECT_EQ(outcome.words, std::vector<uint32_t>(100, 15));
}

TEST(AdrenoSimulator, FloatCorners) {
    const auto result = [](uint32_t a, uint32_t b, const std::string& operation) {
        const Outcome outcome = simulate("mov.u32u32 r2.x, " + std::to_string(a) + "\n mov.u32u32 r2.y, " +
                                         std::to_string(b) + "\n (rpt2)nop\n" + operation + store_r1x);
        EXPECT_EQ(outcome.fault, "");
        return outcome.words[0];
    };
    constexpr uint32_t signalling_nan = 0x7f800001, two = 0x40000000;
    for (const char* operation : {"min.f r1.x, r2.x, r2.y", "max.f r1.x, r2.x, r2.y"}) {
        EXPECT_EQ(result(signalling_nan, two, operation), two);
        EXPECT_EQ(result(two, signalling_nan, operation), two);
    }
    // Just below 2, which is the nearest half.
    EXPECT_EQ(result(two - 1, 0, "add.f hr6.x, r2.x, r2.y\n (rpt2)nop\n cov.u16u32 r1.x, hr6.x"), 0x3fffU);
}

TEST(AdrenoSimulator, TextureQuirks) {
    const auto with_texture = [](const std::string& text, const runtime::Texture& texture) {
        return simulate(
            text, 4, [](ShaderState&) {}, texture);
    };
    EXPECT_NE(with_texture("getsize (u32)(x)r1.x, r0.y, s#0, t#0\n end", {.dimension = runtime::Dimension::Buffer})
                  .fault.find("getbuf"),
              std::string::npos);
    EXPECT_TRUE(faults_with("samgq (f32)(x)r3.x, r0.x, s#0, t#0\n end", "before the rasteriser"));
    // Layer 1.75 is layer 1.
    const Outcome layer =
        with_texture("(rpt1)mov.u32u32 r2.x, 0\n mov.u32u32 r2.z, 0x3fe00000\n (rpt5)nop\n"
                     "sam.a (u32)(x)r1.x, r2.x, s#0, t#0\n (sy)nop" +
                         store_r1x,
                     {.format = {runtime::Layout::R32, runtime::Numeric::Uint}, .is_array = true, .layers = 4});
    EXPECT_EQ(layer.words, std::vector<uint32_t>(4, 1)) << layer.fault;
}

TEST(AdrenoSimulator, APrefetchWritesOnlyLowRegisters) {
    runtime::Memory memory;
    runtime::Counters counters;
    Wave wave(memory, counters);
    try {
        wave.prefetch({.result = {max_prefetch_register + 1, false, 0}, .mask = 1}, nullptr, nullptr);
        FAIL();
    } catch (const Error& error) {
        EXPECT_NE(std::string(error.what()).find("cannot name this register"), std::string::npos);
    }
}

TEST(AdrenoSimulator, UndefinedValuesSpreadUntilTheyMatter) {
    EXPECT_EQ(simulate("sel.b32 r1.x, r3.x, r0.y, r0.x" + store_r1x).fault, "");
    EXPECT_TRUE(faults_with("sel.b32 r1.x, r3.x, r0.x, r0.x" + store_r1x, "undefined in lane 1"));
    EXPECT_TRUE(faults_with("ldp.u32 r1.x, p[r0.y], 1\n (sy)nop" + store_r1x, "undefined"));
    EXPECT_TRUE(faults_with("mov.u32u32 r1.x, c9.x" + store_r1x, "undefined"));
    EXPECT_TRUE(faults_with("br p0.x, #1\n end", "undefined"));
    EXPECT_TRUE(faults_with("ldl.u32 r1.x, l[r3.x], 1\n end", "undefined"));
}

TEST(AdrenoSimulator, FullMovesCarryEachHalf) {
    const std::string swapped = "mov.u16u16 hr4.x, 7\n (rpt5)nop\n swz.u32u32 r2.x, r3.x, r3.x, r2.x\n (rpt5)nop\n";
    EXPECT_EQ(simulate(swapped + "cov.u16u32 r1.x, hr6.x" + store_r1x).words[0], 7U);
    EXPECT_TRUE(faults_with(swapped + "cov.u16u32 r1.x, hr6.y" + store_r1x, "undefined"));
}

TEST(AdrenoSimulator, StopsWildPrograms) {
    EXPECT_TRUE(faults_with("stp.u32 p[r0.y+8], r0.x, 1\n end", "private memory"));
    EXPECT_TRUE(faults_with("mov.u32u32 r4.x, 0\n end", "outside"));
    EXPECT_TRUE(faults_with("nop", "out of the program"));
    EXPECT_TRUE(faults_with("jump #0", "instruction 0"));
}

} // namespace
} // namespace tepui::adreno

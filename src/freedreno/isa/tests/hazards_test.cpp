#include "freedreno/isa/hazards.h"

#include <gtest/gtest.h>

#include "freedreno/isa/assembly.h"
#include "freedreno/isa/counts.h"
#include "freedreno/isa/tests/hazard_cases.h"

namespace tepui::adreno {
namespace {

std::string hazard_in(const std::string& text) {
    const std::optional<Hazard> hazard = find_hazard(assemble(text));
    return hazard ? hazard->message : "";
}

TEST(AdrenoHazards, EachRuleIsExact) {
    for (const HazardCase& test : hazard_cases) {
        EXPECT_EQ(hazard_in(test.program(test.enough)), "") << test.before;
        EXPECT_NE(hazard_in(test.program(test.too_little)).find(test.complaint), std::string::npos) << test.before;
    }
}

TEST(AdrenoHazards, FollowsBackEdges) {
    EXPECT_EQ(hazard_in("top: add.f r0.x, r0.y, r0.y\n rcp r0.y, r1.x\n br p0.x, #top\n end"), "needs (ss)");
    EXPECT_EQ(hazard_in("top: (nop1) add.f r0.x, r0.x, r0.y\n br p0.x, #top\n end"), "needs 2 more delay slots");
}

TEST(AdrenoHazards, PredicatedSidesAreSeparatePaths) {
    EXPECT_EQ(hazard_in("predt\n rcp r0.x, r1.x\n predf\n mov.u32u32 r0.x, 0\n prede\n end"), "");
    EXPECT_EQ(hazard_in("predt\n rcp r0.x, r1.x\n predf\n prede\n mov.u32u32 r0.x, 0\n end"), "needs (ss)");
}

TEST(AdrenoHazards, ProgramShape) {
    EXPECT_EQ(hazard_in("nop"), "leads out of the program");
    EXPECT_EQ(hazard_in("jump #-1\n end"), "leads out of the program");
    EXPECT_EQ(hazard_in("bary.f (ei)r1.x, 0, r0.x\n bary.f r1.y, 1, r0.x\n end"), "reads a varying after (ei)");
}

TEST(AdrenoCounts, SlotsStallsAndPreamble) {
    const Counts counts =
        count_program(assemble("shps #main\n (rpt2)nop\n shpe\n main: rcp r0.x, r0.y\n"
                               "(rpt2)mov.u32u32 r1.x, 0\n (ss)(nop2) add.f r0.x, r0.x, r0.x\n end\n nop"),
                      false);
    EXPECT_EQ(counts.preamble, 5U);
    EXPECT_EQ(counts.instructions, 8U);
    EXPECT_EQ(counts.nops, 2U);
    EXPECT_EQ(counts.moves, 3U);
    EXPECT_EQ(counts.ss_stalls, 7U);
}

} // namespace
} // namespace tepui::adreno

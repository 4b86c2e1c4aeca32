#include "freedreno/isa/hazards.h"

#include <gtest/gtest.h>

#include "freedreno/isa/assembly.h"
#include "freedreno/isa/counts.h"
#include "freedreno/isa/estimate.h"
#include "freedreno/isa/reconvergence.h"
#include "freedreno/isa/tests/hazard_cases.h"

namespace tepui::adreno {
namespace {

std::string hazard_in(const std::string& text, const Core& core = a630_core) {
    const std::optional<Hazard> hazard = find_hazard(assemble(text), core);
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

TEST(AdrenoHazards, LaterChips) {
    const char* predicated = "predt\n mov.u32u32 r0.x, 0\n prede\n (rpt{})nop\n end";
    EXPECT_EQ(hazard_in(fmt::format(fmt::runtime(predicated), 6), a660_core), "");
    EXPECT_EQ(hazard_in(fmt::format(fmt::runtime(predicated), 5), a660_core), "needs a longer nop after it");
    EXPECT_EQ(hazard_in("lock\n unlock\n end", a750_core), "");
    EXPECT_EQ(hazard_in("lock\n unlock\n end", a660_core), "does not exist on this chip");
}

TEST(AdrenoHazards, ProgramShape) {
    EXPECT_EQ(hazard_in("nop"), "leads out of the program");
    EXPECT_EQ(hazard_in("jump #-1\n end"), "leads out of the program");
    EXPECT_EQ(hazard_in("bary.f (ei)r1.x, 0, r0.x\n bary.f r1.y, 1, r0.x\n end"), "reads a varying after (ei)");
}

TEST(AdrenoHazards, RulesOnOneInstruction) {
    const std::array<const char*, 3> cases[] = {
        {"(rpt5)nop", "(rpt6)nop", "repeats"},
        {"mov.u32u32 r<a0.x + 4>, c1.x", "mov.u32u32 r<a0.x + 4>, c<a0.x + 4>", "indexes both"},
        {"(rpt1)movmsk r48.x", "(rpt1)movmsk r1.x", "must write shared"},
        {"mov.u32u32 r48.x, r0.x", "cov.f32u32 r48.x, r0.x", "converts into"},
        {"cov.u16u32 r48.x, hr0.x", "cov.u32u16 hr48.x, r48.y", "converts into"},
        {"add.u (ei)r0.x, r1.x, r1.y", "sub.u (ei)r0.x, r1.x, r1.y", "(ei)"},
        {"getsize (u32)(x)r0.x, r1.x, s#0, t#1", "getsize (u32)(x)r0.x, r1.x, s#1, t#1", "no sampler"},
        {"isam.1d (u32)(x)r0.x, r1.x, s#0, t#1", "isam.s.1d (u32)(x)r0.x, r1.x, s#0, t#1", "compare"},
        {"atomic.g.add.untyped.1d.u32.1.g r0.x, r1.x, r2.x", "atomic.g.add.untyped.1d.u16.1.g r0.x, r1.x, r2.x",
         "words"},
        {"shfl.up.u32 r0.x, r1.x, r48.x", "shfl.up.u32 r0.x, r48.x, r1.x", "shared registers"},
        {"cov.u32u16 hr0.x, r48.x", "mov.u16u16 hr0.x, hr48.x", "shared half"},
        {"absneg.s r0.x, (neg)r1.x", "add.s r0.x, (neg)r1.x, r1.y", "modifier"},
        {"add.f r0.x, (abs)r1.x, r1.y", "and.b r0.x, (abs)r1.x, r1.y", "modifier"},
        {"mad.f32 r0.x, (neg)r1.x, r1.y, r1.z", "mad.u24 r0.x, (neg)r1.x, r1.y, r1.z", "modifier"},
        {"add.u r0.x, c0.x, 1", "add.u r0.x, c0.x, r48.x", "two constants"},
        {"flat.b r0.x, 1, 1", "add.u r0.x, 1, 1", "two immediates"},
        {"add.u r0.x, r1.x, -511", "add.u r0.x, r1.x, -512", "immediate"},
        {"add.f r0.x, r1.x, (1.0)", "add.f r0.x, r1.x, 1", "immediate"},
        {"sel.b32 r0.x, r48.x, r1.x, c0.x", "sel.b32 r0.x, r1.x, r48.x, c0.x", "second source"},
        {"mad.f32 r0.x, r1.x, r1.y, c<a0.x + 1>", "mad.f32 r0.x, r1.x, r1.y, c<a0.x + 0>", "third source"},
        {"rcp r0.x, r1.x", "rcp r0.x, c1.x", "lane's register"},
        {"hrsq hr0.x, hr1.x", "rsq hr0.x, hr1.x", "other width"},
        {"rsq r0.x, r1.x", "hrsq r0.x, r1.x", "other width"},
        {"mul.u24 hr0.x, r1.x, r1.y", "mad.u24 hr0.x, r1.x, r1.y, r1.z", "cannot convert"},
        {"mul.u24 hr0.x, hr1.x, hr1.y", "mul.u24 r0.x, hr4.x, hr4.y", "cannot convert"},
        {"not.b hr0.x, r1.x", "clz.b hr0.x, r1.x", "cannot convert"},
        {"add.f hr0.x, r1.x, r1.y", "max.f hr0.x, r1.x, r1.y", "cannot convert"},
        {"bary.f hr4.x, 0, r0.x", "flat.b hr4.x, 0, 0", "cannot convert"},
        {"add.u r1.x, r48.x, 1", "add.u r48.x, r1.x, 1", "only a move"},
        {"and.b p0.x, r1.x, 1", "add.u p0.x, r1.x, 1", "predicate"},
        {"(sat)max.f r0.x, r1.x, r1.x", "(sat)sqrt r0.x, r1.x", "saturate"},
        {"(sat)mad.f32 r0.x, r1.x, r1.x, r1.x", "(sat)sel.b32 r0.x, r1.x, r1.x, r1.x", "saturate"},
        {"(rpt1)rsq r0.x, (r)r1.x", "(rpt1)rcp r0.x, (r)r1.x", "cannot repeat"},
        {"ldl.u32 r0.x, l[r1.x], 1", "ldl.u32 r0.x, l[r48.x], 1", "shared registers"},
        {"dsx (f32)(x)r0.x, r1.x", "quad_shuffle.horiz (f32)(x)r0.x, r1.x", "this chip"},
        {"sam (f32)(x)r0.x, r1.x, s#0, t#0", "sam.p (f32)(x)r0.x, r1.x, s#0, t#0", "project"},
        {"atomic.b.add.untyped.1d.u32.1.uniform r0.x, r1.x, r2.x", "atomic.b.add.untyped.1d.u32.1.imm r0.x, r1.x, 0",
         "in a register"},
    };
    for (const auto& [right, wrong, complaint] : cases) {
        EXPECT_EQ(hazard_in(std::string(right) + "\n end"), "") << right;
        EXPECT_NE(hazard_in(std::string(wrong) + "\n end").find(complaint), std::string::npos) << wrong;
    }
    // The encoding has one width for all sources, so this can only be built, not assembled.
    const Instruction mixed{
        .op = Op::AddU, .dst = register_operand(0), .a = register_operand(4), .b = register_operand(4, true)};
    EXPECT_STREQ(broken_operand_rule(mixed, a630_core), "has sources of two widths");
}

TEST(AdrenoHazards, RulesOnSequences) {
    const std::string atomic = "atomic.b.add.untyped.1d.u32.1.uniform r0.x, r1.x, r2.x\n";
    const std::string size = "resinfo.b.untyped.1d.u32.1.imm r0.x, 0\n";
    const std::string indexed = "mov.u32u32 r1.x, c<a0.x + 1>\n";
    const std::array<std::string, 3> cases[] = {
        {"bar.g\n (sy)(ss)nop", "bar.g\n (ss)mov.u32u32 r0.x, 0", "(sy)"},
        {"bar.g\n (ss)nop\n (sy)nop", "bar.g\n (sy)mov.u32u32 r0.x, 0", "(ss)"},
        {size + "(ss)nop", size + "nop", "(ss)"},
        {atomic + "(sy)mov.u32u32 r0.y, 0", atomic + "(ss)mov.u32u32 r0.y, 0", "(sy)"},
        {"shps #2\n (sy)(ss)shpe", "shps #2\n (ss)shpe", "(sy)"},
        {"shps #2\n (sy)(ss)shpe\n (eq)nop", "shps #3\n (eq)nop\n (sy)(ss)shpe", "preamble"},
        {"bary.f (ei)r1.x, 0, r0.x\n kill p0.x", "kill p0.x\n bary.f (ei)r1.x, 0, r0.x", "after a kill"},
        {indexed + "(ul)" + indexed, "(ul)" + indexed + indexed, "after (ul)"},
        {"(ul)" + indexed + "mova a0.x, 0", indexed + "mova a0.x, 0", "before (ul)"},
        {"predt\n prede\n kill p0.x", "predt\n kill p0.x\n prede", "predicated"},
        {"dsxpp.1 (x)r0.x, r0.x\n dsxpp.1.p (x)r0.x, r0.x", "dsxpp.1 (x)r0.x, r0.x", "second half"},
        {"dsypp.1 (x)r0.x, r1.x\n dsypp.1.p (x)r0.x, r1.x", "dsypp.1.p (x)r0.x, r1.x", "first half"},
    };
    for (const auto& [right, wrong, complaint] : cases) {
        EXPECT_EQ(hazard_in(right + "\n end"), "") << right;
        EXPECT_NE(hazard_in(wrong + "\n end").find(complaint), std::string::npos) << wrong;
    }
}

// Mesa's disassembler test has these words, from the vendor's compiler.
TEST(AdrenoHazards, FineDerivativeWords) {
    EXPECT_EQ(encode(assemble("dsxpp.1 (x)r1.y, r0.x").at(0)), 0xa600110500000001U);
    EXPECT_EQ(encode(assemble("dsxpp.1.p (x)r1.y, r0.x").at(0)), 0xa620110500000001U);
}

TEST(AdrenoReconvergence, CountsThePlacesWhereLanesWait) {
    const auto depth = [](const char* text) {
        std::vector<Instruction> program = assemble(text);
        spread_rejoin_points(program);
        return branch_stack_depth(program);
    };
    EXPECT_EQ(depth("br p0.x, #else\n jump #out\n else: nop\n out: end"), 0U);
    EXPECT_EQ(depth("br p0.x, #else\n jump #out\n else: (jp)nop\n out: end"), 2U);
    EXPECT_EQ(depth("br p0.x, #out\n br p0.y, #out\n nop\n out: (jp)end"), 1U);
    EXPECT_EQ(depth("br p0.x, #a\n nop\n a: (jp)br p0.y, #b\n nop\n b: (jp)end"), 1U);
    // Lanes that left the loop still wait during the `if` of the next turn.
    EXPECT_EQ(depth("top: br p0.x, #a\n nop\n a: (jp)br p0.y, #top\n (jp)end"), 2U);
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

TEST(AdrenoEstimate, WeighsLoopsAndSeesWaitsAcrossBlocks) {
    const auto estimate = [](const char* text, std::span<const uint8_t> prefetched = {}) {
        return estimate_cycles(assemble(text), false, prefetched);
    };
    // The special function takes ten slots after its own.
    EXPECT_EQ(estimate("rcp r0.x, r0.y\n jump #1\n (ss)end\n nop").cycles, 12U);
    // Only the later seven turns wait for the result of the turn before.
    const CycleEstimate loop = estimate("top: (ss)rcp r0.x, r0.x\n br p0.x, #top\n end");
    EXPECT_EQ(loop.cycles, 2 + 7 * 11 + 1U);
    EXPECT_EQ(loop.loops, 1U);
    const std::array<uint8_t, 1> masks = {1};
    const CycleEstimate fetched = estimate("shps #3\n (rpt5)nop\n (sy)(ss)shpe\n (sy)end", masks);
    EXPECT_EQ(fetched.cycles, 53U);
    EXPECT_EQ(fetched.preamble_cycles, 7U);
}

} // namespace
} // namespace tepui::adreno

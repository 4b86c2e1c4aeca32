// The instructions that a630 lacks.
#include <gtest/gtest.h>

#include "freedreno/simulator/tests/bench.h"

namespace tepui::adreno {
namespace {

using Words = std::vector<uint32_t>;

Outcome run_on(const Core& core, const std::string& text) {
    return simulate(
        text + store_r1x, 4, [](ShaderState&) {}, {}, core);
}

TEST(AdrenoLaterChips, GiveTheirResults) {
    const std::pair<const char*, Words> cases[] = {
        {"sad.s32 r1.x, r0.x, r0.x, r0.x", {0, 3, 6, 9}},
        {"mov.u32u32 r2.x, 0x010203ff\n (rpt5)nop\n dp4acc.mixed.low r1.x, r2.x, r2.x, r0.x",
         {~240U, ~239U, ~238U, ~237U}},
        {"getfiberid.u32 r1.x", {0, 1, 2, 3}},
        {"quad_shuffle.diag (u32)(x)r1.x, r0.x\n (sy)nop", {3, 2, 1, 0}},
        {"mov.u32u32 r49.x, 5\n add.u r49.y, r49.x, 2\n (ss)add.u r1.x, r49.y, r0.x", {7, 8, 9, 10}},
    };
    for (const auto& [text, words] : cases) {
        for (const Core* core : {&a660_core, &a750_core}) {
            const Outcome outcome = run_on(*core, text);
            EXPECT_EQ(outcome.fault, "") << text;
            EXPECT_EQ(outcome.words, words) << text;
        }
        EXPECT_NE(run_on(a630_core, text).fault, "") << text;
    }
}

TEST(AdrenoLaterChips, KeepTheirOwnRules) {
    const auto faults = [](const Core& core, const char* text) { return !run_on(core, text).fault.empty(); };
    const char* after_two_slots = "(nop2) add.u r1.y, r0.x, 1\n add.u r1.x, r1.y, 1";
    EXPECT_TRUE(faults(a660_core, after_two_slots));
    EXPECT_FALSE(faults(a750_core, after_two_slots));
    EXPECT_TRUE(faults(a750_core, "(nop1) add.u r1.y, r0.x, 1\n add.u r1.x, r1.y, 1"));
    EXPECT_TRUE(faults(a660_core, "mov.u32u32 r49.x, 5\n (rpt5)nop\n add.u r1.x, r49.x, r0.x"));
}

} // namespace
} // namespace tepui::adreno

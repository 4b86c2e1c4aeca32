#include <gtest/gtest.h>

#include <algorithm>

#include "tools/fuzz/check.h"

namespace tepui::fuzz {

TEST(Fuzz, ASeedAlwaysGivesOneProgram) {
    EXPECT_EQ(render(generate(7, Stage::Compute).tree), render(generate(7, Stage::Compute).tree));
    EXPECT_NE(render(generate(7, Stage::Compute).tree), render(generate(8, Stage::Compute).tree));
}

TEST(Fuzz, TheOptimiserAgreesWithTheReferenceInEveryStage) {
    for (uint64_t seed = 0; seed < 12; ++seed) {
        const Program program = generate(seed, Stage(seed % stage_count));
        EXPECT_EQ(
            check({program, program.tree}, target_subject({.target = "nir", .compile = {.validate = true}})).message,
            "")
            << seed;
    }
}

// The subject stands for a compiler that turns every sum into a difference.
TEST(Fuzz, FindsAndShrinksAMiscompile) {
    const auto run = [](const std::string& text) {
        return shader_test::run(shader_test::parse("program", text), {.target = "nir"});
    };
    const auto run_faulty = [&](std::string text) {
        for (size_t at = text.find(" += "); at != std::string::npos; at = text.find(" += "))
            text[at + 1] = '-';
        return run(text);
    };
    const Subject faulty = [&](const Sample& sample) { return run_faulty(sample.text); };
    const Program program = generate(10, Stage::Fragment);
    const Finding whole = check({program, program.tree}, faulty);
    ASSERT_NE(whole.message, "");
    const Finding shrunk = shrink_finding(program, faulty, 500, [](const Finding&) {});
    EXPECT_FALSE(shrunk.in_reference);
    EXPECT_NE(run_faulty(shrunk.file_text).outcome, shader_test::Outcome::Pass);
    EXPECT_EQ(run(shrunk.file_text).outcome, shader_test::Outcome::Pass);
    const size_t sum = shrunk.file_text.find(" += ");
    EXPECT_EQ(shrunk.file_text.find(" += ", sum + 1), std::string::npos) << shrunk.file_text;
}

} // namespace tepui::fuzz

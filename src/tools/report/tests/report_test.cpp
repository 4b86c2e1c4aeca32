#include <cmath>

#include <gtest/gtest.h>

#include "tools/report/print.h"
#include "util/error.h"

namespace tepui::tools {
namespace {

Comparison compare_texts(const char* before, const char* after) {
    return compare_statistics(parse_statistics(before, "before"), parse_statistics(after, "after"));
}

Comparison sample_comparison() {
    return compare_texts("shaders/a/1 - FS shader: 100 inst, 2 threads, 0:0 spills:fills\n"
                         "shaders/b/1 - FS shader: 10 inst, 4 threads, 0:0 spills:fills\n"
                         "shaders/b/1 - VS shader: 7 inst, 4 threads, 0:0 spills:fills\n"
                         "Thread 0 took 1.00 seconds\n"
                         "shaders/b/<2> - FS shader: 1 inst, 4 threads, 0:0 spills:fills\n",
                         "/db/a/1 - FS shader: 50 inst, 4 threads, 0:0 spills:fills\n"
                         "/db/b/1 - FS shader: 40 inst, 4 threads, 3:4 spills:fills\n"
                         "/db/b/1 - VS shader: 7 inst, 4 threads, 0:0 spills:fills\n"
                         "/db/c/x - y - FS shader: 1 inst, 4 threads, 0:0 spills:fills\n");
}

// The counts of the first histogram, as one digit for each bin.
std::string bin_counts(const std::string& page) {
    std::string counts;
    for (size_t at = 0; (at = page.find("class=\"count\"", at)) < page.find("</ol>");)
        counts += page[at = page.find('>', at) + 1];
    return counts;
}

TEST(Report, AChangeToOrFromZeroIsPastEveryBin) {
    const Comparison comparison =
        compare_texts("a - FS shader: 1 loops\nb - FS shader: 0 loops\nc - FS shader: 9 inst\nd - FS shader: 10 loops",
                      "a - FS shader: 0 loops\nb - FS shader: 1 loops\nc - FS shader: 9 inst\nd - FS shader: 11 loops");
    EXPECT_EQ(bin_counts(comparison_html(comparison, 5, "")), "1000000001001");
    EXPECT_EQ(change_spread(comparison.measure("loops").helped, true).max, 100);
}

TEST(Report, EachSummaryLeadsWithWhatIsLostOrFailed) {
    Comparison comparison = sample_comparison();
    comparison.gates = {check_gate(comparison, GateKind::MaxTotal, "inst=1"),
                        check_gate(comparison, GateKind::MaxTotal, "inst=0.5")};
    for (const std::string& text :
         {comparison_text(comparison, 5), comparison_markdown(comparison, 5), comparison_html(comparison, 5, "")}) {
        EXPECT_LT(text.find("1 shader LOST"), text.find("Gate FAILED: inst: total 0.8291 (at most 0.5)")) << text;
        EXPECT_LT(text.find("Gate FAILED"), text.find("3 shaders on both sides")) << text;
    }
    EXPECT_TRUE(comparison_text(compare_texts("a - FS shader: 1 inst", "a - FS shader: 1 inst"), 5)
                    .starts_with("1 shader on both"));
}

TEST(Report, ThePageCountsChangesAndKeepsNamesAsText) {
    const std::string page = comparison_html(sample_comparison(), 10, "<i>");
    EXPECT_EQ(bin_counts(page), "0100001000001"); // -50%, unchanged and +300%
    EXPECT_NE(page.find("b/&lt;2&gt; FS"), std::string::npos);
    EXPECT_EQ(page.find("<i>"), std::string::npos);
}

TEST(Report, ALineInOtherLetterCaseIsNotDropped) {
    EXPECT_EQ(compare_texts("a - FS Shader: 2 inst\nb - FS shader: 1 inst\n", "a - FS shader: 3 inst\n").shaders, 1U);
}

TEST(Report, MatchesShadersAcrossPrefixes) {
    const Comparison comparison = sample_comparison();
    EXPECT_EQ(comparison.shaders, 3u);
    EXPECT_EQ(comparison.lost, std::vector<std::string>{"b/<2> FS"});
    EXPECT_EQ(comparison.gained, std::vector<std::string>{"c/x - y FS"});
    const MeasureComparison& inst = comparison.measure("inst");
    EXPECT_DOUBLE_EQ(inst.total_ratio(), 97.0 / 117);
    EXPECT_DOUBLE_EQ(inst.geometric_mean, std::cbrt(2.0));
    EXPECT_EQ(inst.affected_before, 110);
    EXPECT_EQ(inst.hurt.at(0).shader, "b/1 FS");
    EXPECT_EQ(comparison.measure("threads").helped.size(), 1u);
    EXPECT_DOUBLE_EQ(comparison.measure("fills").geometric_mean, 5);
}

TEST(Report, ARatioMustHoldTwice) {
    const Comparison comparison = sample_comparison();
    const GateResult twice = check_gate(comparison, GateKind::MaxRatio, "inst=1.1");
    EXPECT_FALSE(twice.holds);
    EXPECT_EQ(twice.text, "inst: total 0.8291, geometric mean 1.2599 (at most 1.1)");
    EXPECT_TRUE(check_gate(comparison, GateKind::MaxTotal, "inst=1.1").holds);
    EXPECT_TRUE(check_gate(comparison, GateKind::MinRatio, "threads=1").holds);
    EXPECT_FALSE(check_gate(comparison, GateKind::MaxTotal, "spills=1000").holds);
    EXPECT_THROW(check_gate(comparison, GateKind::MaxRatio, "isnt=1"), Error);
}

TEST(Report, IntervalsFollowStudentsT) {
    EXPECT_NEAR(confidence_interval({1, 2, 3}).high, 2 + 4.303 / std::sqrt(3.0), 1e-3);
    EXPECT_NEAR(confidence_interval({-1, 1, -1, 1, -1, 1, -1, 1, -1, 1}).low, -2.262 / 3, 1e-3);
    const char* before = "a - FS shader: 100 inst\nb - FS shader: 100 inst\nc - FS shader: 100 inst";
    const char* after = "a - FS shader: 90 inst\nb - FS shader: 91 inst\nc - FS shader: 89 inst";
    EXPECT_STREQ(compare_texts(before, after).measure("inst").verdict(), "helped");
    EXPECT_STREQ(sample_comparison().measure("inst").verdict(), "inconclusive");
}

TEST(Report, CountsAdrenosPreamble) {
    const StatisticsFile file = parse_statistics("a - FRAG shader: 60 inst, 5 (ss), 46 preamble inst", "f");
    EXPECT_EQ(file.shaders.at(0).values.at("inst-and-preamble"), 106);
    EXPECT_EQ(file.shaders.at(0).values.at("(ss)"), 5);
}

TEST(Report, RefusesDamagedFiles) {
    for (const char* text : {"", "a - FS shader: 12", "a - FS shader: 1 spills:fills", "a - FS shader: nan inst",
                             "a - FS shader:", "FS shader: 1 inst"})
        EXPECT_THROW(parse_statistics(text, "f"), Error) << text;
    EXPECT_THROW(compare_texts("a - FS shader: 1 inst", "a - FRAG shader: 1 inst"), Error);
}

TEST(Report, PrintsEachFormat) {
    const Comparison comparison = sample_comparison();
    const auto contains = [](const std::string& text, const char* part) {
        return text.find(part) != std::string::npos;
    };
    EXPECT_PRED2(contains, comparison_text(comparison, 5), "total inst in shared programs: 117 -> 97 (-17.09%)\n");
    EXPECT_PRED2(contains, comparison_markdown(comparison, 5), "| inst | 117 | 97 | 0.8291 | 1.2599 | 1 | 1 |");
    EXPECT_PRED2(contains, comparison_markdown(comparison, 5), "- b/\\<2\\> FS\n");
    EXPECT_PRED2(contains, comparison_json(comparison), "\"total_ratio\": null");
}

} // namespace
} // namespace tepui::tools

#include <set>

#include <gtest/gtest.h>

#include "tools/test/cases.h"
#include "tools/test/expectations.h"
#include "tools/test/suite.h"
#include "tools/test/tests/scratch_folder.h"

namespace tepui::tools {
namespace {

TEST(Baseline, FollowsDeqpRunnersTable) {
    using enum Status;
    const Status baselines[] = {Fail, Crash, Timeout, Missing, Warn, ExpectedFail};
    const Status table[][7] = {
        {Pass, ImprovedToPass, ImprovedToPass, ImprovedToPass, ImprovedToPass, Pass, Pass},
        {Skip, ImprovedToSkip, ImprovedToSkip, ImprovedToSkip, ImprovedToSkip, Skip, Skip},
        {Warn, ImprovedToWarn, ImprovedToWarn, Warn, Warn, ExpectedFail, Warn},
        {Fail, ExpectedFail, ImprovedToFail, ImprovedToFail, Fail, Fail, ExpectedFail},
        {Crash, Crash, ExpectedFail, Crash, Crash, Crash, ExpectedFail},
        {Timeout, Timeout, Timeout, ExpectedFail, Timeout, Timeout, Timeout},
    };
    for (const auto& row : table)
        for (size_t i = 0; i < 6; i++)
            EXPECT_EQ(compare_with_baseline(row[0], baselines[i]), row[i + 1]) << status_name(row[0]) << " " << i;
}

TEST(Baseline, ReadsFilesAsPeopleSaveThem) {
    const ScratchFolder folder;
    const std::string path = folder.write("fails.txt", "\xef\xbb\xbf# na\xc3\xafve\r\n\r\na , fail \r\nb,Crash,0.1");
    EXPECT_EQ(read_baseline(path), (Baseline{{"a", Status::Fail}, {"b", Status::Crash}}));
}

TEST(Baseline, NamesTheWrongLine) {
    const ScratchFolder folder;
    const auto error = [&](const char* text) {
        return folder.error_of([&] { read_baseline(folder.write("f", text)); });
    };
    EXPECT_EQ(error("a,Fail\na,Crash\n"), "f:2: 'a' is listed twice");
    EXPECT_EQ(error("\na,Broken\n"), "f:2: unknown status 'Broken'; use Fail, Crash or Timeout");
    EXPECT_EQ(error("a\n"), "f:1: expected 'name,Status', found 'a'");
}

TEST(Baseline, RewritingKeepsCommentsAndOtherEntries) {
    EXPECT_EQ(rewrite_baseline("# why\nfixed,Fail\nworse,Fail\n\n# other\nnot-run,Fail\n",
                               {{"fixed", {Status::Pass}},
                                {"worse", {Status::Crash}},
                                {"new-a", {Status::Fail, "too long"}},
                                {"new-b", {Status::Fail, "too long"}}}),
              "# why\nworse,Crash\n\n# other\nnot-run,Fail\n\n# too long\nnew-a,Fail\nnew-b,Fail\n");
}

TEST(Patterns, AreUnanchoredAndChecked) {
    const ScratchFolder folder;
    PatternList list;
    list.add_file(folder.write("skips", "# slow\nloops\\.\\d{2,3}$\n"));
    EXPECT_TRUE(list.matches("a.loops.12"));
    EXPECT_FALSE(list.matches("a.loops.12x"));
    EXPECT_EQ(folder.error_of([&] { list.add_file(folder.write("f", "a,Fail")); }),
              "f:1: 'a,Fail' ends in a status, but this list holds regular expressions");
    EXPECT_TRUE(folder.error_of([&] { list.add_file(folder.write("f", "\n(a")); }).starts_with("f:2: bad regular"));
}

TEST(Cases, GetPiglitsNamesOnlyInPiglitsTree) {
    const ScratchFolder folder;
    const std::string path = folder.write("tests/spec/glsl-1.10/fs-Mat2,x.shader_test");
    EXPECT_EQ(case_name(path), "fs-Mat2-x");
    EXPECT_EQ(case_name(path, folder.path()), "spec@glsl-1.10@fs-mat2-x");
    folder.write("generated_tests/a.shader_test");
    EXPECT_EQ(case_name(path), "spec@glsl-1.10@fs-mat2-x");
    EXPECT_EQ(case_name("=SUM(A1)\n.shader_test"), "_=SUM(A1)-");
}

TEST(Cases, ListsHoldPathsNamesAndOtherLists) {
    const ScratchFolder folder;
    const std::string path = folder.write("root/sub/dEQP.a.b.shader_test");
    folder.write("lists/more.txt", "dEQP.a.b\r\nabsent\r\n");
    CaseFinder finder({folder.path("root")});
    std::vector<std::string> paths;
    for (const std::string& entry : read_case_list(folder.write("lists/all.txt", "sub/dEQP.a.b.shader_test\nmore.txt")))
        paths.push_back(finder.find(entry).path);
    EXPECT_EQ(paths, (std::vector<std::string>{path, path, ""}));
    EXPECT_EQ(folder.error_of([&] { read_case_list(folder.write("self.txt", "self.txt")); }),
              "self.txt:1: lists nest over 16 deep: does one include itself?");
}

TEST(Cases, ShardsCoverEachCaseOnce) {
    std::multiset<std::string> seen;
    for (unsigned shard = 1; shard <= 3; shard++) {
        std::vector<TestCase> cases;
        for (unsigned i = 0; i < 100; i++) // each shard is given the list in another order, and twice over
            cases.push_back({std::to_string((i + shard * 7) % 50)});
        shuffle_cases(cases);
        keep_fraction(cases, 3, shard);
        EXPECT_EQ(cases.size(), shard == 3 ? 16u : 17u);
        for (const TestCase& test : cases)
            seen.insert(test.name);
    }
    EXPECT_EQ(std::set<std::string>(seen.begin(), seen.end()).size(), 50u);
}

TEST(Cases, TwoFilesMayNotShareAName) {
    const ScratchFolder folder;
    std::vector<TestCase> cases = {{"x", folder.write("a/x")}, {"x", folder.write("b/x")}};
    EXPECT_EQ(folder.error_of([&] { shuffle_cases(cases); }),
              "a/x and b/x would both be named 'x'; rename one, or run them apart");
}

TEST(Suite, ReadsTablesAndNamesMistakes) {
    const ScratchFolder folder;
    const std::string start = "[[deqp]]\ndeqp = 'deqp-tepui'\ncaselists = ['a', 'b']\n";
    const std::vector<SuiteTable> tables = read_suite(
        folder.write("s", start + "fraction = 3\ntimeout = 5\n[deqp.env]\nA = 'b'\n"
                                  "[[piglit]]\npiglit_folder = 'p'\nprofile = 'shader'\nprocess_isolation = true\n"));
    ASSERT_EQ(tables.size(), 2u);
    EXPECT_EQ(tables[0].caselists[1], "b");
    EXPECT_EQ(tables[0].fraction, 3u);
    EXPECT_EQ(tables[0].timeout, 5);
    EXPECT_EQ(tables[0].env.at(0).second, "b");
    EXPECT_EQ(tables[1].tests_per_group, 1u);
    const auto error = [&](const char* end) {
        return folder.error_of([&] { read_suite(folder.write("s", start + end)); });
    };
    EXPECT_EQ(error("fractoin = 2"), "s:4:1: unknown key 'fractoin'");
    EXPECT_EQ(error("skips = 'a'"), "s:4:9: 'skips' must be an array of strings");
    EXPECT_EQ(error("fraction = -1"), "s:4:12: 'fraction' must be a count");
    EXPECT_TRUE(error("= 1").starts_with("s:4:1: "));
}

} // namespace
} // namespace tepui::tools

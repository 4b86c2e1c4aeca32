#include "tools/test/runner.h"

#include <csignal>
#include <cstdlib>

#include <gtest/gtest.h>
#include <png.h>

#include "tools/test/case_files.h"
#include "tools/test/results.h"
#include "tools/test/tests/scratch_folder.h"

namespace tepui::tools {
namespace {

// Each case does what its name says.
CaseGroup scripted_group(const ScratchFolder& folder, const std::vector<std::string>& names) {
    CaseGroup group;
    for (const std::string& name : names)
        group.cases.push_back({name, name == "missing" ? "" : "/" + name});
    group.repeat_command = {"tepui", "test"};
    group.run = [&folder](const std::string& path) -> CaseOutcome {
        if (path.starts_with("/crash"))
            std::raise(SIGKILL);
        if (path.starts_with("/pass") || (path == "/flaky" && folder.has("tried")))
            return {Status::Pass};
        if (path == "/flaky")
            folder.write("tried");
        return {
            Status::Fail, "/a.shader_test:3: wrong colour\nmore", "the log\n", 1, 2, {255, 0, 0, 255, 0, 0, 255, 255}};
    };
    return group;
}

TEST(Runner, JudgesEachKindOfCase) {
    const ScratchFolder folder;
    CaseGroup group = scripted_group(folder, {"pass", "pass-now", "fail", "fail-listed", "fail-sometimes", "crash",
                                              "crash-skipped", "flaky", "missing"});
    group.prefix = "p-";
    group.baseline_path =
        folder.write("fails.txt", "# cause\np-fail-listed,Fail\np-pass-now,Fail\np-crash-skipped,Crash\n");
    group.baseline = read_baseline(group.baseline_path);
    group.skips.add("^p-.*skipped");
    group.flakes.add("sometimes|missing");
    const std::vector<CaseResult> results = run_groups({group}, {folder.path()});
    EXPECT_EQ(totals_text(results, 65), "Pass: 1, Fail: 1, Crash: 1, UnexpectedImprovement(Pass): 1, ExpectedFail: 1, "
                                        "KnownFlake: 1, Skip: 1, Missing: 1, Flake: 1, Duration: 1:05");
    write_result_files(folder.path(), results);
    EXPECT_EQ(folder.read("failures.csv"),
              "p-crash,Crash\np-fail,Fail\np-missing,Missing\np-pass-now,UnexpectedImprovement(Pass)\n");
    EXPECT_EQ(read_baseline(folder.path("results.csv")).size(), 9u);
    update_baselines({group}, results);
    EXPECT_EQ(folder.read("fails.txt"), "# cause\np-fail-listed,Fail\np-crash-skipped,Crash\n\n"
                                        "# signal 9 (Killed)\np-crash,Crash\n\n# wrong colour\np-fail,Fail\n");
}

TEST(Runner, AFailureLeavesLogPictureAndCommand) {
    const ScratchFolder folder;
    folder.write("logs/pass.log", "from an earlier run");
    run_groups({scripted_group(folder, {"it's bad", "pass"})}, {folder.path()});
    EXPECT_FALSE(folder.has("logs/pass.log"));
    EXPECT_EQ(folder.read("logs/it's bad.log"),
              "it's bad: Fail: /a.shader_test:3: wrong colour\nRepeat with: tepui test --output " +
                  folder.path("repeat") + " '/it'\\''s bad'\n\nthe log\n");
    png_image image{};
    image.version = PNG_IMAGE_VERSION;
    ASSERT_TRUE(png_image_begin_read_from_file(&image, folder.path("logs/it's bad.png").c_str()));
    std::vector<uint8_t> pixels(PNG_IMAGE_SIZE(image));
    ASSERT_TRUE(png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr));
    EXPECT_EQ(pixels, (std::vector<uint8_t>{0, 0, 255, 255, 255, 0, 0, 255}));
}

TEST(Runner, TheShellReadsQuotedWordsBack) {
    const ScratchFolder folder;
    const std::string word = "a b'c\"$HOME`x`;*\n\\";
    const std::string line = shell_command({"printf", "%s", word}) + " >" + shell_command({folder.path("out")});
    EXPECT_EQ(line.find('\n'), std::string::npos);
    ASSERT_EQ(std::system(shell_command({"bash", folder.write("script", line)}).c_str()), 0);
    EXPECT_EQ(folder.read("out"), word);
}

TEST(Junit, KeepsNamesAsText) {
    const std::string xml = junit_xml(
        "s",
        {{"<a>&", Status::Crash, Status::Crash, 0, "\"\xc3\xa9\x01\xff"}, {"b", Status::Skip}, {"c", Status::Pass}}, 2);
    EXPECT_EQ(xml, "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<testsuites>\n"
                   "  <testsuite name=\"s\" tests=\"2\" failures=\"1\" errors=\"0\" skipped=\"1\">\n"
                   "    <testcase name=\"&lt;a&gt;&amp;\" time=\"0.000\"><failure type=\"Crash\" "
                   "message=\"&quot;\xc3\xa9&#xfffd;&#xfffd;\"/></testcase>\n"
                   "    <testcase name=\"b\" time=\"0.000\"><skipped/></testcase>\n  </testsuite>\n</testsuites>\n");
}

} // namespace
} // namespace tepui::tools

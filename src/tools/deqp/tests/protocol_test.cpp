// Plays deqp-runner's side: its arguments go in, and the output is read by its rules.
#include "tools/deqp/protocol.h"

#include <gtest/gtest.h>
#include <re2/re2.h>

#include "tools/test/tests/scratch_folder.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

class Deqp : public testing::Test {
protected:
    int run(std::vector<std::string> words) {
        for (const char* name : {"a.pass", "a.fail", "b.skip", "tests/spec/glsl-1.10/Pass"})
            folder.write(std::string(name) + ".shader_test");
        words.push_back("--deqp-log-filename=" + folder.path("log"));
        std::FILE* console = std::fopen(folder.path("console").c_str(), "w");
        DeqpArguments arguments;
        const DeqpDevice device{"tepui mock", "1.2", {folder.path()}, [&](const std::string& path) -> CaseOutcome {
                                    EXPECT_TRUE(folder.read("console").ends_with("'..\n")) << "not flushed";
                                    if (path.ends_with("fail.shader_test"))
                                        return {Status::Fail, "bad\n  Pass (no)", "<x>\n#endTestCaseResult\n"};
                                    return {path.ends_with("skip.shader_test") ? Status::Skip : Status::Pass};
                                }};
        const int status = run_deqp_program(words, [&](Command& command) {
            arguments.declare(command);
            command.action([&] { return run_deqp_cases(arguments, device, console); });
        });
        std::fclose(console);
        return status;
    }

    std::string reported() const {
        const std::string console = folder.read("console");
        std::string all, word;
        for (const std::string_view line : split(console, '\n'))
            if (re2::RE2::FullMatch(std::string(line), "Test case '(.*)'\\.\\.", &word) ||
                re2::RE2::FullMatch(std::string(line), "  (\\S*) \\(.*\\)", &word))
                all += word + " ";
        return all;
    }

    ScratchFolder folder;
};

TEST_F(Deqp, AnswersTheProbe) {
    ASSERT_EQ(run({"--deqp-case=spec@glsl-1.info.renderer,spec@glsl-1.info.version,spec@glsl-1.info.extensions"}), 0);
    for (const char* expected : {"renderer\n<\\?xml[^#]*<Text>tepui mock", "version\n<\\?xml[^#]*<Text>1.2"})
        EXPECT_TRUE(re2::RE2::PartialMatch(folder.read("log"), std::string("\n#beginTestCaseResult spec@glsl-1.info.") +
                                                                   expected + "</Text>[^#]*\n#endTestCaseResult\n"));
}

TEST_F(Deqp, ReportsEachCaseOfABatchOnce) {
    const std::string list = folder.write("list", "a.fail\na.pass\na.pass\nabsent\nb.skip\nspec@glsl-1.10@pass\n");
    EXPECT_EQ(run({"--deqp-surface-type", "pbuffer", "--deqp-caselist-file=" + list, "--deqp-log-flush=disable",
                   "--deqp-shadercache-filename=cache", "--deqp-shadercache-truncate=disable"}),
              1);
    EXPECT_EQ(reported(), "a.fail Fail a.pass Pass b.skip NotSupported spec@glsl-1.10@pass Pass ");
    EXPECT_NE(folder.read("log").find("<Text>&lt;x&gt;\n&#35;endTestCaseResult\n</Text>"), std::string::npos);
}

TEST_F(Deqp, TakesWildcardsAndListsCases) {
    EXPECT_EQ(run({"--deqp-case=*.pass,b.*"}), 0);
    EXPECT_EQ(reported(), "a.pass Pass b.skip NotSupported ");
    EXPECT_EQ(run({"--deqp-case=a.*", "--deqp-runmode=stdout-caselist"}), 0);
    EXPECT_EQ(folder.read("console"), "TEST: a.fail\nTEST: a.pass\n");
}

} // namespace
} // namespace tepui::tools

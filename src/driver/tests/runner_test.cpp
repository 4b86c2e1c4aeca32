// The sections and commands of .shader_test files beyond plain GLSL and draws, on the reference interpreter.
#include <gtest/gtest.h>

#include <filesystem>

#include "api/compile.h"
#include "tools/shader_test/run.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

const std::filesystem::path runner_files = TEPUI_SOURCE_DIR "/src/driver/tests/runner";

// One of those files with one piece of text replaced.
RunResult run_changed(const std::string& name, std::string_view from, std::string_view to) {
    std::string text = read_text_file(runner_files / (name + ".shader_test"));
    const size_t at = text.find(from);
    EXPECT_NE(at, std::string::npos) << from;
    return run(parse("case", text.replace(at, from.size(), to)), {.target = "nir"});
}

} // namespace

TEST(Runner, ItsOwnFilesPass) {
    for (const std::filesystem::path& path : std::filesystem::directory_iterator(runner_files))
        EXPECT_EQ(run(path.string(), {.target = "nir"}).log, "");
}

TEST(Runner, MistakesAndWrongAnswersNameTheirLines) {
    const struct {
        const char *file, *from, *to, *message;
    } changes[] = {
        {"assembly", "ARL a.x", "COS a.x", "case:17: a vertex program has no instruction 'COS'"},
        {"assembly", "table[0]", "table[4]", "case:19: expected a whole number below 4, not '4'"},
        {"assembly", "t.gb", "t.bg", "case:27: a write mask has its components once each, and in order"},
        {"assembly", "MUL result.color,", "MUL fragment.color,", "case:28: the instruction cannot write"},
        {"assembly", "x;\nEND", "x;", "case:28: expected a name before the program's end"},
        {"spirv", "OpLabel", "OpLable", "case:47: invalid SPIR-V assembly"},
        {"spirv", "float 7 0.5", "float 7", "case:13: expected a type, an id and a value"},
        {"spirv", "float 5 1", "float 6 1", "case:59: no uniform is declared at location 6"},
        {"spirv", "SIZE 32", "SIZE 16", "case:63: GL_BUFFER_DATA_SIZE of any is 32, and 16 was expected"},
        {"feedback", "WRITTEN 2", "WRITTEN 3", "case:21: GL_TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN is 2"},
        {"feedback", "10000000006", "10000000007", "case:24: the buffer holds 10000000006"},
        {"feedback", "m[0] GL_UNIFORM_TYPE", "n GL_UNIFORM_TYPE", "case:27: the program has no active GL_UNIFORM 'n'"},
        {"framebuffers", "fb read winsys", "", "case:45: a multisampled framebuffer cannot be probed"},
        {"patches", "uniform dmat2 scale 0", "uniform mat2 scale 0",
         "case:41: the uniform 'scale' has the type dmat2x2"},
        {"patches", "endlist", "", "case:49: the display list has not been ended"},
    };
    for (const auto& change : changes) {
        const RunResult result = run_changed(change.file, change.from, change.to);
        EXPECT_EQ(result.outcome, Outcome::Fail) << change.to;
        EXPECT_TRUE(result.message.starts_with(change.message)) << result.message;
    }
}

TEST(Runner, RequirementsAreJudgedByTheChipsDescription) {
    const auto outcome = [](const char* target, const char* requirement, unsigned color_target) {
        const std::string text =
            fmt::format("[require]\n{}\n[fragment shader]\nvoid main() {{ gl_FragData[{}] = vec4(1); }}\n", requirement,
                        color_target);
        return run(parse("case", text), {.target = target}).outcome;
    };
    // Five colour targets are too many for this chip, but only a requirement that it does not meet excuses that.
    if (backend_named("v3d42") != nullptr) {
        EXPECT_EQ(outcome("v3d42", "INT GL_MAX_DRAW_BUFFERS >= 5", 4), Outcome::Skip);
        EXPECT_EQ(outcome("v3d42", "INT GL_MAX_DRAW_BUFFERS >= 4", 4), Outcome::Fail);
    }
    if (backend_named("r500") != nullptr) {
        EXPECT_EQ(outcome("r500", "GL_ARB_gpu_shader_fp64", 0), Outcome::Skip);
        EXPECT_EQ(outcome("r500", "!GL_ARB_gpu_shader_fp64", 0), Outcome::Pass);
    }
    EXPECT_EQ(outcome("nir", "GL_ARB_gpu_shader_fp64", 0), Outcome::Pass);
}

} // namespace tepui::shader_test

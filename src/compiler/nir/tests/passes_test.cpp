// Runs the cases in passes/*.nir. Each is `=== TITLE`, the input, `--- PASSES`, and the instructions that must result.
#include <filesystem>

#include <gtest/gtest.h>

#include "compiler/nir/form/text.h"
#include "compiler/nir/form/text_header.h"
#include "compiler/nir/named_passes.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::nir {
namespace {

struct PassCase {
    std::string title;
    std::string input;
    std::string passes;
    std::string expected;
};

std::vector<PassCase> read_cases(const std::string& path) {
    std::vector<PassCase> cases;
    const std::string text = read_text_file(path);
    for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with("==="))
            cases.push_back({path + " " + std::string(line)});
        else if (line.starts_with("---") && !cases.empty())
            cases.back().passes = line.substr(3);
        else if (!line.empty() && !cases.empty())
            ((cases.back().passes.empty() ? cases.back().input : cases.back().expected) += line) += '\n';
    }
    return cases;
}

TEST(Passes, GiveTheExpectedTextWhichParsesBack) {
    size_t count = 0;
    for (const auto& file : std::filesystem::directory_iterator(TEPUI_SOURCE_DIR "/src/compiler/nir/tests/passes")) {
        for (const PassCase& pass_case : read_cases(file.path().string())) {
            SCOPED_TRACE(pass_case.title);
            Shader shader = parse(pass_case.input);
            run_named_passes(shader, pass_case.passes);
            const std::string printed = print(shader);
            EXPECT_EQ(printed.substr(print_header(shader).size()), pass_case.expected);
            EXPECT_EQ(print(parse(printed)), printed);
            ++count;
        }
    }
    EXPECT_GT(count, 20U);
}

std::string parse_error(const char* text) {
    try {
        parse(text);
    } catch (const Error& error) {
        return error.describe();
    }
    return "accepted";
}

TEST(Text, ErrorsNameTheLineAndTheCause) {
    EXPECT_EQ(parse_error("\n%1:32 = fancy 1"), "line 2: expected an opcode, found 'fancy'");
    EXPECT_EQ(parse_error("%1:32 = iadd %2, 1"), "line 1: expected a name that is defined above, found '%2'");
    EXPECT_EQ(parse_error("%1:32 = iadd 1"), "line 1: iadd: it has the wrong number of sources");
    EXPECT_EQ(parse_error("%1:32 = iadd 1, true"), "line 1: iadd: its sizes do not agree");
    EXPECT_EQ(parse_error("loop\nbreak"), "line 1: this loop does not end");
    EXPECT_EQ(parse_error("\n# nothing\n"), "there is no shader: the text has no header and no instructions");
    EXPECT_EQ(parse_error("%1:32 = reduce 1"), "line 1: reduce: its reduction must be an opcode that can reduce");
    EXPECT_EQ(parse_error("break"), "line 1: this break is outside what it leaves");
    EXPECT_EQ(parse_error("if true\nelse 1\nendif\n%1:32 = phi"), "line 3: endif: it needs a value for each phi");
    EXPECT_EQ(parse_error("%1:32 = load_ssbo 0, 0 resource=3"), "line 1: load_ssbo: its resource does not exist");
    EXPECT_EQ(parse_error("%1:32x2 = load_uniform 0\nstore_shared 0, %1.z"),
              "line 2: store_shared: a source reads a component that does not exist");
}

TEST(Text, TakesFilesAsEditorsSaveThem) {
    const Shader clean = parse("%a:32 = load_uniform 0\nstore_shared 0, %a\n");
    const Shader typed = parse("\xEF\xBB\xBF# caf\xC3\xA9\r\n\r\n\t%a:32=LOAD_UNIFORM  0 \r\nstore_shared 0 ,%a");
    EXPECT_EQ(print(typed), print(clean));
}

} // namespace
} // namespace tepui::nir

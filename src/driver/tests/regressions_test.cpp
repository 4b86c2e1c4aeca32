// Runs each file in regressions/ on every target, with all checkers on. A file must pass, unless one of the comments at
// its top says otherwise:
//
//   # refused: i915 r300     these targets must refuse it by name
//   # only: a630 gfx1030     the others do not run it
//   # undefined              it uses a value that its source leaves undefined
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "api/compile.h"
#include "tools/shader_test/run.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::shader_test {
namespace {

const std::filesystem::path folder = TEPUI_SOURCE_DIR "/src/driver/tests/regressions";

std::vector<std::string> regression_names() {
    std::vector<std::string> names;
    for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder))
        names.push_back(path.stem());
    std::sort(names.begin(), names.end());
    return names;
}

// The rest of the line that starts with `marker`, with a blank on either side of each word.
std::optional<std::string> directive(const std::string& text, std::string_view marker) {
    for (const std::string_view line : split(text, '\n'))
        if (line.starts_with(marker))
            return " " + std::string(line.substr(marker.size())) + " ";
    return std::nullopt;
}

class Regression : public testing::TestWithParam<std::string> {};

TEST_P(Regression, GivesTheRightResultOnEveryTarget) {
    const std::string path = folder / (GetParam() + ".shader_test"), text = read_text_file(path);
    const std::optional<std::string> only = directive(text, "# only:"), refused = directive(text, "# refused:");
    const std::string targets = backend_names();
    for (const std::string_view name : split(targets, ',')) {
        const std::string target(trim(name));
        const auto is_in = [&](const auto& list) { return list && list->find(" " + target + " ") != list->npos; };
        if (only && !is_in(only))
            continue;
        const RunResult result = run(
            path, {.target = target, .compile = {.validate = true}, .trap_undefined = !directive(text, "# undefined")});
        EXPECT_EQ(result.outcome, is_in(refused) ? Outcome::Skip : Outcome::Pass) << target << ": " << result.message;
    }
}

INSTANTIATE_TEST_SUITE_P(Files, Regression, testing::ValuesIn(regression_names()), [](const auto& info) {
    std::string name = info.param;
    std::replace_if(
        name.begin(), name.end(), [](char c) { return std::isalnum(c) == 0; }, '_');
    return name;
});

} // namespace
} // namespace tepui::shader_test

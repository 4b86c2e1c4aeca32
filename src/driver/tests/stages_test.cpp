// Runs each file in stages/ on the interpreter and on every chip that has compute shaders, and again under stress where
// registers are allocated by mir. A comment such as "# needs: tessellation, transform feedback" names what a chip must
// compile for the file to pass; any other chip must refuse it.
#include <gtest/gtest.h>

#include <filesystem>

#include "api/compile.h"
#include "tools/shader_test/run.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::shader_test {
namespace {

std::vector<std::string> stage_files() {
    std::vector<std::string> paths;
    for (const std::filesystem::path& path :
         std::filesystem::directory_iterator(TEPUI_SOURCE_DIR "/src/driver/tests/stages"))
        paths.push_back(path);
    std::sort(paths.begin(), paths.end());
    return paths;
}

bool compiles_need(const Chip& chip, std::string_view need) {
    for (unsigned i = 0; i < feature_count; ++i)
        if (need == feature_name(ShaderFeature(i)))
            return chip.compiles.has(ShaderFeature(i));
    EXPECT_EQ(need, "tessellation");
    return chip.has_stage(Stage::TessEvaluation);
}

bool meets_needs(const Chip& chip, const std::string& text) {
    constexpr std::string_view marker = "# needs:";
    for (const std::string_view line : split(text, '\n'))
        if (line.starts_with(marker))
            for (const std::string_view need : split(line.substr(marker.size()), ','))
                if (!compiles_need(chip, trim(need)))
                    return false;
    return true;
}

class Stages : public testing::TestWithParam<std::string> {};

TEST_P(Stages, GiveTheRightResultOnEveryTarget) {
    const auto expect = [&](Outcome outcome, const std::string& target, const Stress& stress) {
        const RunResult result = run(GetParam(), {.target = target, .compile = {.stress = stress, .validate = true}});
        EXPECT_EQ(result.outcome, outcome) << target << (stress.spill_all ? ", stressed: " : ": ") << result.message;
    };
    expect(Outcome::Pass, "nir", {});
    for (const Backend* backend : backends()) {
        const Chip& chip = backend->chip();
        if (!chip.has_stage(Stage::Compute))
            continue;
        const bool passes = meets_needs(chip, read_text_file(GetParam()));
        expect(passes ? Outcome::Pass : Outcome::Skip, chip.name, {});
        if (passes && chip.family != Family::Tgsi)
            expect(Outcome::Pass, chip.name,
                   {.fallback_scheduler = true, .skip_optimistic_ra = true, .spill_all = true});
    }
}

INSTANTIATE_TEST_SUITE_P(Files, Stages, testing::ValuesIn(stage_files()), [](const auto& info) {
    std::string name = std::filesystem::path(info.param).stem();
    std::replace(name.begin(), name.end(), '-', '_');
    return name;
});

} // namespace
} // namespace tepui::shader_test

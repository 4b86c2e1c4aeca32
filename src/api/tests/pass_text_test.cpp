// Runs the text tests of the back ends' passes: the files named *.passes, in a tests/ folder beside each back end.
//
//     === gfx1030 spill-all: what the case shows         the target, then any stress modes
//     shader stage=compute                               the input: one or more stages as nir text
//     ...
//     --- insert-waits                                   a pass, and the program as it must be after that
//     ...
//
// The words `clip-plane`, `two-sided-color` and `multisampled` beside the stress modes turn those on in the key.
//
// A case may name several passes. A pass that runs for several shaders gives them all, and a pass must change
// something. With TEPUI_UPDATE_PASSES=1 the files are rewritten to expect what the passes give, for a person to review.
#include <cstdlib>
#include <filesystem>
#include <map>
#include <set>

#include <gtest/gtest.h>

#include "api/compile.h"
#include "api/stress.h"
#include "compiler/nir/form/text.h"
#include "compiler/pass_runner.h"
#include "tepui_config.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui {
namespace {

struct PassCase {
    std::string heading;
    std::vector<std::string> stages;
    std::vector<std::pair<std::string, std::string>> expected; // a pass and its text
};

std::vector<PassCase> read_pass_cases(const std::string& text) {
    std::vector<PassCase> cases;
    for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with("=== ")) {
            cases.push_back({std::string(line.substr(4))});
        } else if (line.starts_with("--- ")) {
            cases.at(cases.size() - 1).expected.emplace_back(line.substr(4), "");
        } else if (!line.empty()) {
            PassCase& open = cases.at(cases.size() - 1);
            if (open.expected.empty() && (open.stages.empty() || line.starts_with("shader ")))
                open.stages.emplace_back();
            ((open.expected.empty() ? open.stages.back() : open.expected.back().second) += line) += '\n';
        }
    }
    return cases;
}

class PassRecorder final : public PassObserver {
public:
    bool wants(std::string_view) override { return true; }
    void show(std::string_view pass, Stage, const std::string& program) override {
        std::string lines;
        // The header of nir's text repeats the input's.
        for (const std::string_view line : split(program, '\n'))
            if (!trim(line).empty() && !is_nir_header(line))
                (lines += line.substr(0, line.find_last_not_of(' ') + 1)) += '\n';
        texts[std::string(pass)] += lines;
        if (std::exchange(previous_, program) != program)
            changing.emplace(pass);
    }

    std::map<std::string, std::string> texts;
    std::set<std::string> changing;

private:
    static bool is_nir_header(std::string_view line) {
        return line.starts_with("shader ") || line.starts_with("form ") || line.starts_with("resource ");
    }

    std::string previous_;
};

std::shared_ptr<PassRecorder> record_passes(const Backend& backend, const PassCase& pass_case,
                                            std::vector<std::string_view> settings) {
    VariantKey key;
    key.clip_planes = uint8_t(std::erase(settings, "clip-plane"));
    key.two_sided_color = std::erase(settings, "two-sided-color") != 0;
    key.multisampled = std::erase(settings, "multisampled") != 0;
    const uint32_t wave_size = std::erase(settings, "wave32") != 0 ? 32 : 0;
    auto recorder = std::make_shared<PassRecorder>();
    const CompileOptions options{.stress = parse_stress_modes(join({settings.begin() + 1, settings.end()}, ",")),
                                 .validate = true,
                                 .wave_size = wave_size,
                                 .observer = recorder};
    std::vector<nir::Shader> stages;
    for (const std::string& text : pass_case.stages) {
        stages.push_back(nir::parse(text));
        recorder->show("input", stages.back().stage(), nir::print(stages.back()));
    }
    compile_nir(backend, std::move(stages), key, options);
    return recorder;
}

TEST(BackEndPasses, GiveTheExpectedText) {
    std::set<std::string> ran, tested{"input"};
    for (const std::filesystem::path& path : std::filesystem::recursive_directory_iterator(TEPUI_SOURCE_DIR "/src")) {
        if (path.extension() != ".passes")
            continue;
        std::string updated;
        bool has_all_targets = true; // else a rewritten file would lose the cases of the others
        for (const PassCase& pass_case : read_pass_cases(read_text_file(path))) {
            SCOPED_TRACE(path.string() + ": " + pass_case.heading);
            const std::vector<std::string_view> settings = split_words(split(pass_case.heading, ':')[0]);
            if (backend_names().find(settings.at(0)) == std::string::npos) {
                has_all_targets = false;
                continue;
            }
            const auto recorded = record_passes(find_backend(settings[0]), pass_case, settings);
            append_format(updated, "{}=== {}\n{}", updated.empty() ? "" : "\n", pass_case.heading,
                          join(pass_case.stages, ""));
            for (const auto& [pass, text] : recorded->texts)
                ran.insert(pass);
            for (const auto& [pass, text] : pass_case.expected) {
                EXPECT_TRUE(recorded->changing.contains(pass)) << pass << " did not run, or changed nothing";
                EXPECT_EQ(recorded->texts[pass], text) << "after " << pass;
                append_format(updated, "--- {}\n{}", pass, recorded->texts[pass]);
                tested.insert(pass);
            }
        }
        if (std::getenv("TEPUI_UPDATE_PASSES") != nullptr && has_all_targets)
            write_text_file(path, updated);
    }
    EXPECT_FALSE(ran.empty());
    // A pass that the back ends share may have its test beside any of them.
    if (TEPUI_HAS_AMD && TEPUI_HAS_BROADCOM && TEPUI_HAS_FREEDRENO && TEPUI_HAS_GALLIUM) {
        for (const std::string& pass : ran)
            EXPECT_TRUE(tested.contains(pass)) << pass << " has no text test";
    }
}

} // namespace
} // namespace tepui

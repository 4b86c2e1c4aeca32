// RetroArch's .slang is Vulkan GLSL with both stages in one file. `#pragma stage` starts each one's own part, and what
// comes before belongs to both. Files are included before the preprocessor runs, so such a pragma may be in any of
// them.
#include <filesystem>

#include "tools/dialects/dialects.h"
#include "tools/dialects/outline.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

class SlangFile {
public:
    SlangFile(const glsl::Source& source, const std::vector<std::string>& include_dirs) : include_dirs_(include_dirs) {
        read(source, 0);
    }

    std::map<Stage, std::string, PipelineOrder> stages; // the text of those that a pragma has begun
    std::map<std::string, float> parameters;
    std::vector<std::string> included;

private:
    // A line that a stage does not get stays as an empty one, which keeps the numbers.
    void emit(std::string_view line, bool is_for_all = false) {
        if (stages.empty())
            append_format(common_, "{}\n", line);
        for (auto& [stage, text] : stages)
            append_format(text, "{}\n", is_for_all || stage == stage_ ? line : "");
        if (!stages.empty())
            append_format(common_, "{}\n", is_for_all ? line : "");
    }

    void read(const glsl::Source& source, unsigned depth) {
        if ((bytes_ += source.text.size() + 1024) > glsl::max_source_bytes || depth > glsl::max_include_depth)
            fail_at({source.name}, ErrorKind::Limit, "includes are over the limit of {} bytes or {} levels",
                    glsl::max_source_bytes, glsl::max_include_depth);
        const std::string code = without_comments(source.text);
        Place place{source.name};
        const auto renumber = [&] { emit(fmt::format("#line {} \"{}\"", place.line + 1, source.name), true); };
        if (depth != 0)
            renumber();
        for (const std::string_view whole_line : split(code, '\n')) {
            ++place.line;
            const std::string_view line = trim(whole_line);
            std::vector<std::string_view> words = split_words(line.starts_with('#') ? line.substr(1) : "", " \t\"<>");
            words.resize(std::max<size_t>(words.size(), 3));
            if (words[0] == "include" || (words[0] == "pragma" && words[1] == "include_optional")) {
                include(line, place, depth, words[0] == "pragma");
                renumber();
            } else {
                emit(words[0] == "pragma" && take_pragma(words, line, place) ? "" : whole_line);
                // The preprocessor may just have skipped an included file, with its #line directives.
                if (!included.empty() && (words[0] == "else" || words[0] == "elif" || words[0] == "endif"))
                    renumber();
            }
        }
    }

    void include(std::string_view line, const Place& place, unsigned depth, bool is_optional) {
        const size_t open = line.find_first_of("\"<"), close = line.find_last_of("\">");
        if (open == std::string_view::npos || close == std::string_view::npos || close <= open)
            fail_at(place, ErrorKind::InvalidInput, "expected the name of a file in quotes");
        const std::string_view name = line.substr(open + 1, close - open - 1);
        std::vector<std::filesystem::path> folders{std::filesystem::path(place.file).parent_path()};
        folders.insert(folders.end(), include_dirs_.begin(), include_dirs_.end());
        for (const std::filesystem::path& folder : folders) {
            const std::string path = (folder / name).lexically_normal();
            if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored))
                return read({included.emplace_back(path), read_text_file(path)}, depth + 1);
        }
        if (!is_optional)
            fail_at(place, ErrorKind::InvalidInput, "there is no file '{}' to include", name);
    }

    // False for a pragma that is not RetroArch's.
    bool take_pragma(const std::vector<std::string_view>& words, std::string_view line, const Place& place) {
        if (words[1] == "stage") {
            const std::string name = to_lower(words[2]);
            if (name != "vertex" && name != "fragment")
                fail_at(place, ErrorKind::InvalidInput, "#pragma stage takes vertex or fragment");
            stage_ = name == "vertex" ? Stage::Vertex : Stage::Fragment;
            stages.try_emplace(stage_, common_);
        } else if (words[1] == "parameter") {
            // NAME "DESCRIPTION" INITIAL LEAST GREATEST STEP. Only `run` has a use for one of them.
            const std::vector<std::string_view> values = split_words(line.substr(line.rfind('"') + 1), " \tf");
            parameters.try_emplace(std::string(words[2]), values.empty() ? 0 : parse_float(values[0]).value_or(0));
        }
        return words[1] == "stage" || words[1] == "parameter" || words[1] == "name" || words[1] == "format";
    }

    const std::vector<std::string>& include_dirs_;
    std::string common_; // what a stage starts with if it begins here
    Stage stage_ = Stage::Vertex;
    size_t bytes_ = 0;
};

} // namespace

std::vector<glsl::Result> compile_retroarch(const DialectRequest& request) {
    const std::string& path = request.source.name;
    const SlangFile file(request.source, request.options.include_dirs);
    std::vector<glsl::Result> results;
    for (const auto& [stage, text] : file.stages)
        if (request.stage.value_or(stage) == stage)
            results.emplace_back(glsl::compile(stage, {path, text}, request.options)).included_files = file.included;
    if (results.empty())
        fail_at({path}, ErrorKind::InvalidInput,
                "there is no '#pragma stage {}'; a .slang file is taken for RetroArch's, not for the Slang language",
                stage_name(request.stage.value_or(Stage::Fragment)));
    return results;
}

std::map<std::string, float> retroarch_parameters(const glsl::Source& source,
                                                  const std::vector<std::string>& include_dirs) {
    return SlangFile(source, include_dirs).parameters;
}

} // namespace tepui::tools

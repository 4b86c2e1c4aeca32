// Splits a .shader_test file into its sections. Each shader keeps the number of its first line, so that errors point
// into the file. The commands are only collected here; commands.cpp parses them.
#include "tools/shader_test/file.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

constexpr const char* passthrough_source = "#if __VERSION__ >= 130\n"
                                           "in vec4 piglit_vertex;\n"
                                           "#else\n"
                                           "attribute vec4 piglit_vertex;\n"
                                           "#endif\n"
                                           "void main() { gl_Position = piglit_vertex; }\n";

constexpr std::string_view unsupported_section_words[] = {"layout", "task", "mesh"};

class SectionReader {
public:
    explicit SectionReader(File& file) : file_(file) {}

    void read_line(uint32_t number, std::string_view line) {
        place_.line = number;
        if (is_header(line)) {
            const std::string_view header = trim(line);
            return start_section(to_lower(header.substr(1, header.find(']') - 1)));
        }
        if (source_ != nullptr) {
            source_->text.append(line).push_back('\n');
            return;
        }
        const std::string_view text = trim(line.substr(0, line.find('#')));
        if (lines_ == nullptr || text.empty())
            return;
        lines_->push_back({number, std::string(text)});
        if (lines_ == &file_.requirements)
            read_requirement(text);
    }

private:
    // Inside a shader an indented bracket is GLSL, unless no expression could read like the line.
    bool is_header(std::string_view line) const {
        const std::string_view text = trim(line);
        if (text.starts_with("[[") || text.find(']') == std::string_view::npos)
            return false;
        if (line.starts_with('[') || (lines_ != nullptr && text.starts_with('[')))
            return true;
        const std::string name = to_lower(text.substr(0, text.find(']') + 1));
        return name == "[test]" || name == "[require]" ||
               (name.starts_with('[') && split_words(name, "[] \t").size() > 1 &&
                name.find_first_not_of("[] \tabcdefghijklmnopqrstuvwxyz") == std::string::npos);
    }

    void start_section(const std::string& header) {
        const std::vector<std::string_view> words = split_words(header);
        const std::string name = join({words.begin(), words.end()}, " ");
        source_ = nullptr;
        lines_ = name == "require"                ? &file_.requirements
                 : name == "test"                 ? &file_.test
                 : name == "vertex data"          ? &file_.vertex_data
                 : name == "shader include paths" ? &file_.include_paths
                                                  : nullptr;
        const glsl::Source empty{file_.path, "", place_.line + 1};
        if (name == "shader include")
            source_ = &file_.includes.emplace_back(empty);
        for (const Stage stage : stages_in_order)
            if (name.starts_with(stage_name(stage)))
                start_stage_section(stage, name.substr(std::strlen(stage_name(stage))), empty);
        if (lines_ != nullptr || source_ != nullptr)
            return;
        if (name == "vertex shader passthrough") {
            file_.has_passthrough = true;
            return file_.shaders[unsigned(Stage::Vertex)].push_back({file_.path, passthrough_source, place_.line});
        }
        for (const std::string_view word : unsupported_section_words)
            if (std::find(words.begin(), words.end(), word) != words.end())
                fail_at(place_, ErrorKind::Unsupported, "the section [{}] is not supported", name);
        fail_at(place_, ErrorKind::InvalidInput, "unknown section [{}]", name);
    }

    void start_stage_section(Stage stage, std::string_view kind, const glsl::Source& empty) {
        const auto row = unsigned(stage);
        if (kind == " shader")
            source_ = &file_.shaders[row].emplace_back(empty);
        if (kind == " shader specializations")
            lines_ = &file_.specializations[row];
        // OpenGL binds one assembly program at a time, so the last one counts.
        if (kind == " program" && (stage == Stage::Vertex || stage == Stage::Fragment))
            source_ = &file_.arb_programs[row].emplace(empty);
        if (kind == " shader spirv" && file_.spirv[row])
            fail_at(place_, ErrorKind::InvalidInput, "a stage has only one SPIR-V module");
        if (kind == " shader spirv")
            source_ = &file_.spirv[row].emplace(empty);
    }

    // The lines that are settings. requirements.h has the others.
    void read_requirement(std::string_view text) {
        const std::vector<std::string_view> words = split_words(text);
        const std::string keyword = to_lower(words[0]);
        if (keyword == "size") {
            file_.width = window_side(words, 1);
            file_.height = window_side(words, 2);
        } else if (keyword == "glsl" || keyword.starts_with("glsl>")) {
            read_glsl_version(to_lower(join({words.begin(), words.end()}, "")).substr(4));
        } else if (keyword == "spirv") {
            const std::string mode = to_lower(words.back());
            if (words.size() != 2 || (mode != "yes" && mode != "only"))
                fail_at(place_, ErrorKind::InvalidInput, "expected 'SPIRV YES' or 'SPIRV ONLY'");
            file_.uses_spirv = true;
        } else if (to_lower(words.back()) == "enabled" && (keyword == "sso" || keyword == "separable")) {
            file_.linkage = keyword == "sso" ? link::Linkage::ProgramForEachStage : link::Linkage::SeparableProgram;
        }
    }

    void read_glsl_version(std::string_view text) {
        const bool es = text.starts_with("es") || text.ends_with("es");
        const size_t first = std::min(text.find_first_of("0123456789"), text.size());
        const std::optional<double> version =
            parse_float(text.substr(first, text.find_first_not_of("0123456789.", first) - first));
        if (!version || *version < 1 || *version > 9)
            fail_at(place_, ErrorKind::InvalidInput, "expected a version such as 'GLSL >= 1.30' or 'GLSL ES >= 3.00'");
        if (text.find('<') == std::string_view::npos) {
            file_.glsl_version = uint32_t(std::lround(*version * 100));
            file_.es = es;
        }
    }

    uint32_t window_side(const std::vector<std::string_view>& words, size_t index) const {
        const std::optional<int64_t> side = index < words.size() ? parse_integer(words[index]) : std::nullopt;
        if (!side || *side < 1 || *side > max_window_side)
            fail_at(place_, ErrorKind::InvalidInput, "SIZE takes a width and a height from 1 to {}", max_window_side);
        return uint32_t(*side);
    }

    File& file_;
    Place place_{file_.path};
    glsl::Source* source_ = nullptr;
    std::vector<Line>* lines_ = nullptr;
};

} // namespace

bool File::has_stage(Stage stage) const {
    const auto row = unsigned(stage);
    return arb_programs[row] ||
           (uses_spirv ? spirv[row] || (stage == Stage::Vertex && has_passthrough) : !shaders[row].empty());
}

bool File::mentions(std::string_view text) const {
    const auto any_has = [&](const std::vector<glsl::Source>& sources) {
        return std::any_of(sources.begin(), sources.end(),
                           [&](const glsl::Source& source) { return source.text.find(text) != std::string::npos; });
    };
    return any_has(includes) || std::any_of(shaders.begin(), shaders.end(), any_has);
}

File parse(const std::string& path, std::string_view text) {
    File file{.path = path};
    SectionReader reader(file);
    uint32_t number = 0;
    for (const std::string_view line : split(text, '\n'))
        reader.read_line(++number, line);
    if (std::none_of(std::begin(stages_in_order), std::end(stages_in_order),
                     [&](Stage stage) { return file.has_stage(stage); }))
        fail_at({path}, ErrorKind::InvalidInput, "the file has no shader section, such as [fragment shader{}]",
                file.uses_spirv ? " spirv" : "");
    return file;
}

File read(const std::string& path) {
    return parse(path, read_text_file(path));
}

} // namespace tepui::shader_test

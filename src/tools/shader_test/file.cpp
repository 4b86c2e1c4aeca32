// Splits a .shader_test file into its sections. Each shader keeps the number of its first line, so that errors point
// into the file. The commands are only collected here; commands.cpp parses them.
#include "tools/shader_test/file.h"

#include <algorithm>
#include <cmath>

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

constexpr const char* fixed_vertex_source =
    "#version 110\n"
    "void main() {\n"
    "    gl_Position = gl_ModelViewProjectionMatrix * gl_Vertex;\n"
    "    gl_ClipVertex = gl_Vertex;\n"
    "    gl_FrontColor = gl_BackColor = gl_Color;\n"
    "    gl_FrontSecondaryColor = gl_BackSecondaryColor = gl_SecondaryColor;\n"
    "    gl_FogFragCoord = abs(gl_Vertex.z);\n"
    "    gl_TexCoord[0] = gl_MultiTexCoord0, gl_TexCoord[1] = gl_MultiTexCoord1;\n"
    "    gl_TexCoord[2] = gl_MultiTexCoord2, gl_TexCoord[3] = gl_MultiTexCoord3;\n"
    "    gl_TexCoord[4] = gl_MultiTexCoord4, gl_TexCoord[5] = gl_MultiTexCoord5;\n"
    "    gl_TexCoord[6] = gl_MultiTexCoord6, gl_TexCoord[7] = gl_MultiTexCoord7;\n"
    "}\n";
constexpr const char* fixed_fragment_source = "#version 110\nvoid main() { gl_FragColor = gl_Color; }\n";

constexpr std::string_view unsupported_section_words[] = {"tessellation", "program", "spirv", "specializations",
                                                          "layout",       "include", "task",  "mesh"};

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
        lines_ = name == "require"       ? &file_.requirements
                 : name == "test"        ? &file_.test
                 : name == "vertex data" ? &file_.vertex_data
                                         : nullptr;
        if (lines_ != nullptr)
            return;
        if (name == "vertex shader passthrough")
            return file_.shaders[0].push_back({file_.path, passthrough_source, place_.line});
        for (const Stage stage : stages_in_order)
            if (name == std::string(stage_name(stage)) + " shader") {
                file_.shaders[unsigned(stage)].push_back({file_.path, "", place_.line + 1});
                source_ = &file_.shaders[unsigned(stage)].back();
                return;
            }
        for (const std::string_view word : unsupported_section_words)
            if (std::find(words.begin(), words.end(), word) != words.end())
                fail_at(place_, ErrorKind::Unsupported, "the section [{}] is not supported", name);
        fail_at(place_, ErrorKind::InvalidInput, "unknown section [{}]", name);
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

Module compile_stage(Stage stage, std::span<const glsl::Source> sources, const glsl::Options& options) {
    return {.words = glsl::compile_opengl(stage, sources, options).spirv, .path = sources.front().name, .opengl = true};
}

std::vector<Module> compile_and_check(const File& file, glsl::Options options, bool complete) {
    options.default_version = file.glsl_version;
    options.default_es = file.es;
    std::vector<Module> modules;
    for (unsigned stage = 0; stage < stage_count; ++stage)
        if (!file.shaders[stage].empty())
            modules.push_back(compile_stage(Stage(stage), file.shaders[stage], options));
    link::apply_rules({modules, file.shaders, file.glsl_version, file.es, file.linkage, complete});
    return modules;
}

} // namespace

File parse(const std::string& path, std::string_view text) {
    File file{.path = path};
    SectionReader reader(file);
    uint32_t number = 0;
    for (const std::string_view line : split(text, '\n'))
        reader.read_line(++number, line);
    if (std::all_of(file.shaders.begin(), file.shaders.end(), [](const auto& sources) { return sources.empty(); }))
        fail_at({path}, ErrorKind::InvalidInput, "the file has no shader section, such as [fragment shader]");
    return file;
}

File read(const std::string& path) {
    return parse(path, read_text_file(path));
}

std::vector<Module> compile_modules(const File& file, const glsl::Options& options) {
    return compile_and_check(file, options, false);
}

std::vector<Module> compile_complete_program(const File& file) {
    std::vector<Module> modules = compile_and_check(file, {}, true);
    const auto lacks = [&](Stage stage) { return file.shaders[unsigned(stage)].empty(); };
    const auto fixed = [&](Stage stage, const char* text) {
        return compile_stage(stage, std::array{glsl::Source{file.path, text}}, {});
    };
    if (lacks(Stage::Vertex) && lacks(Stage::Compute))
        modules.insert(modules.begin(), fixed(Stage::Vertex, fixed_vertex_source));
    if (lacks(Stage::Fragment) && lacks(Stage::Compute))
        modules.push_back(fixed(Stage::Fragment, fixed_fragment_source));
    return modules;
}

} // namespace tepui::shader_test

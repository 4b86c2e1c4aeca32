#include "driver/shader_test/file.h"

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
        if (in_require_)
            read_requirement(split_words(text));
        else if (lines_ != nullptr && !text.empty())
            lines_->push_back({number, std::string(text)});
    }

private:
    // Inside a shader an indented bracket is GLSL, unless the line is the header of the commands.
    bool is_header(std::string_view line) const {
        const std::string_view text = trim(line);
        if (text.starts_with("[[") || text.find(']') == std::string_view::npos)
            return false;
        return line.starts_with('[') || text == "[test]" || text.ends_with(" shader]") ||
               (source_ == nullptr && (in_require_ || lines_ != nullptr) && text.starts_with('['));
    }

    void start_section(const std::string& header) {
        const std::vector<std::string_view> words = split_words(header);
        const std::string name = join({words.begin(), words.end()}, " ");
        source_ = nullptr;
        in_require_ = name == "require";
        lines_ = name == "test" ? &file_.test : name == "vertex data" ? &file_.vertex_data : nullptr;
        if (in_require_ || lines_ != nullptr)
            return;
        if (name == "vertex shader passthrough")
            return file_.shaders[0].push_back({file_.path, passthrough_source, place_.line});
        for (unsigned stage = 0; stage < stage_count; ++stage)
            if (name == std::string(stage_name(Stage(stage))) + " shader") {
                file_.shaders[stage].push_back({file_.path, "", place_.line + 1});
                source_ = &file_.shaders[stage].back();
                return;
            }
        for (const std::string_view word : unsupported_section_words)
            if (std::find(words.begin(), words.end(), word) != words.end())
                fail_at(place_, ErrorKind::Unsupported, "the section [%s] is not supported", name.c_str());
        fail_at(place_, ErrorKind::InvalidInput, "unknown section [%s]", name.c_str());
    }

    // Other lines name extensions and limits. What a target lacks shows when the shaders are compiled.
    void read_requirement(const std::vector<std::string_view>& words) {
        const std::string keyword = words.empty() ? "" : to_lower(words[0]);
        if (keyword == "size") {
            file_.width = window_side(words, 1);
            file_.height = window_side(words, 2);
        } else if (keyword == "glsl") {
            read_glsl_version(to_lower(join({words.begin() + 1, words.end()}, "")));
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
            fail_at(place_, ErrorKind::InvalidInput, "SIZE takes a width and a height from 1 to %u", max_window_side);
        return uint32_t(*side);
    }

    File& file_;
    Place place_{file_.path};
    bool in_require_ = false;
    glsl::Source* source_ = nullptr;
    std::vector<Line>* lines_ = nullptr;
};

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

File with_fixed_function(File file) {
    const auto supply = [&](Stage stage, const char* text) {
        if (file.shaders[unsigned(stage)].empty() && file.shaders[unsigned(Stage::Compute)].empty())
            file.shaders[unsigned(stage)].push_back({file.path, text});
    };
    supply(Stage::Vertex, fixed_vertex_source);
    supply(Stage::Fragment, fixed_fragment_source);
    return file;
}

std::vector<Module> compile_modules(const File& file, glsl::Options options) {
    options.default_version = file.glsl_version;
    options.default_es = file.es;
    std::vector<Module> modules;
    for (unsigned stage = 0; stage < stage_count; ++stage)
        if (!file.shaders[stage].empty())
            modules.push_back({.words = glsl::compile_opengl(Stage(stage), file.shaders[stage], options).spirv,
                               .path = file.path,
                               .opengl = true});
    return modules;
}

} // namespace tepui::shader_test

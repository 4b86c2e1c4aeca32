// Only shaders that are written in GLSL follow GLSL's link rules. An assembly program, like fixed function, stands in
// for a stage that those leave out.
#include "tools/shader_test/modules.h"

#include "compiler/arb/arb.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

// SPIR-V stages are joined by location, so this stands in for the usual one beside them.
constexpr const char* located_passthrough_source = "#version 450\n"
                                                   "layout(location = 0) in vec4 piglit_vertex;\n"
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

Module compile_alone(Stage stage, const glsl::Source& source) {
    return {.words = glsl::compile_opengl(stage, {&source, 1}).spirv, .path = source.name, .opengl = true};
}

void add_includes(const File& file, glsl::Options& options) {
    for (const glsl::Source& section : file.includes) {
        const size_t end = std::min(section.text.find('\n'), section.text.size());
        const std::string path(trim(section.text.substr(0, end)));
        if (!path.starts_with('/'))
            fail_at({file.path, section.first_line}, ErrorKind::InvalidInput,
                    "[shader include] starts with a line that has its path, such as /lib/noise.glsl");
        options.named_strings.push_back({path, section.text.substr(end + 1), section.first_line + 1});
    }
    for (const Line& line : file.include_paths)
        options.named_string_paths.push_back(line.text);
}

LinkedProgram link_glsl(const File& file, glsl::Options options, bool complete) {
    options.default_version = file.glsl_version;
    options.default_es = file.es;
    add_includes(file, options);
    LinkedProgram program;
    for (const Stage stage : stages_in_order) {
        if (file.shaders[unsigned(stage)].empty())
            continue;
        glsl::Result result = glsl::compile_opengl(stage, file.shaders[unsigned(stage)], options);
        program.modules.push_back({.words = std::move(result.spirv), .path = file.path, .opengl = true});
        program.subroutines[unsigned(stage)] = std::move(result.subroutines);
        program.has_variable_group_size |= result.has_variable_group_size;
    }
    link::apply_rules({program.modules, file.shaders, file.glsl_version, file.es, file.linkage, complete});
    return program;
}

LinkedProgram link_spirv(const File& file) {
    LinkedProgram program;
    for (const Stage stage : stages_in_order)
        if (file.spirv[unsigned(stage)])
            program.modules.push_back(assemble_section(file, stage));
        else if (stage == Stage::Vertex && file.has_passthrough)
            program.modules.push_back(compile_alone(stage, {file.path, located_passthrough_source}));
    return program;
}

LinkedProgram link_stages(const File& file, const glsl::Options& options, bool complete) {
    LinkedProgram program = file.uses_spirv ? link_spirv(file) : link_glsl(file, options, complete);
    std::vector<Module>& modules = program.modules;
    for (const Stage stage : {Stage::Vertex, Stage::Fragment}) {
        const std::optional<glsl::Source>& assembly = file.arb_programs[unsigned(stage)];
        if (assembly && file.shaders[unsigned(stage)].empty())
            modules.insert(stage == Stage::Vertex ? modules.begin() : modules.end(),
                           compile_alone(stage, arb::to_glsl(stage, *assembly)));
    }
    return program;
}

} // namespace

std::vector<Module> compile_modules(const File& file, const glsl::Options& options) {
    return link_stages(file, options, false).modules;
}

LinkedProgram link_program(const File& file, const glsl::Options& options) {
    return link_stages(file, options, true);
}

Module fixed_vertex_stage(const File& file) {
    return compile_alone(Stage::Vertex, {file.path, fixed_vertex_source});
}

// Each enabled texture modulates the colour. Where no stage writes its coordinates, it has the initial ones.
Module fixed_fragment_stage(const File& file, FixedTexturing texturing) {
    const bool has_coordinates = file.shaders[unsigned(Stage::Vertex)].empty() || file.mentions("gl_TexCoord");
    std::string text =
        texturing.units == 0 ? "#version 110\n" : "#version 130\n#extension GL_ARB_shading_language_420pack : enable\n";
    std::string color = "gl_Color";
    for (uint32_t unit = 0; unit < fixed_texture_units; ++unit) {
        if ((texturing.units >> unit & 1) == 0)
            continue;
        const bool shadow = (texturing.shadow_units >> unit & 1) != 0;
        append_format(text, "layout(binding = {0}) uniform sampler2D{1} fixed_unit{0};\n", unit,
                      shadow ? "Shadow" : "");
        append_format(color, " * {}2DProj(fixed_unit{}, {})", shadow ? "shadow" : "texture", unit,
                      has_coordinates ? fmt::format("gl_TexCoord[{}]", unit) : "vec4(0, 0, 0, 1)");
    }
    append_format(text, "void main() {{ gl_FragColor = {}; }}\n", color);
    return compile_alone(Stage::Fragment, {file.path, text});
}

} // namespace tepui::shader_test

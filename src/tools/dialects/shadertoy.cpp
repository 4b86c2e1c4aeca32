// A Shadertoy file is the middle of a WebGL 2 fragment shader. The site's uniforms go before it, and a main() after it.
#include <algorithm>

#include "tools/dialects/dialects.h"
#include "tools/dialects/outline.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

struct SiteUniform {
    const char *name, *declaration;
};

constexpr SiteUniform site_uniforms[] = {
    {"iResolution", "uniform vec3 iResolution;"},
    {"iTime", "uniform float iTime;"},
    {"iGlobalTime", "uniform float iGlobalTime;"},
    {"iTimeDelta", "uniform float iTimeDelta;"},
    {"iFrame", "uniform int iFrame;"},
    {"iFrameRate", "uniform float iFrameRate;"},
    {"iMouse", "uniform vec4 iMouse;"},
    {"iDate", "uniform vec4 iDate;"},
    {"iSampleRate", "uniform float iSampleRate;"},
    {"iChannelTime", "uniform float iChannelTime[4];"},
    {"iChannelResolution", "uniform vec3 iChannelResolution[4];"},
    {"iChannel0", "layout(binding = 0) uniform sampler2D iChannel0;"},
    {"iChannel1", "layout(binding = 1) uniform sampler2D iChannel1;"},
    {"iChannel2", "layout(binding = 2) uniform sampler2D iChannel2;"},
    {"iChannel3", "layout(binding = 3) uniform sampler2D iChannel3;"},
};

// ES 3.10 is the site's 3.00 with bindings. Desktop GLSL is for the files of players that convert integers to floats,
// and for those that use a word which only 3.10 reserves.
constexpr const char* language_headers[] = {
    "#version 310 es\nprecision highp float; precision highp int; precision mediump sampler3D;\n",
    "#version 330\n#extension GL_ARB_shading_language_420pack : enable\n",
};

// All that follows the header. The uniforms that the file declares for itself are left to it.
std::string wrap_main_image(const std::string& text) {
    const std::vector<Definition> definitions = outline(text);
    std::string out = "#ifndef HW_PERFORMANCE\n#define HW_PERFORMANCE 0\n#endif\n";
    for (const SiteUniform& uniform : site_uniforms)
        if (std::ranges::none_of(definitions, [&](const Definition& definition) {
                return definition.head_has("uniform") && definition.head_has(uniform.name);
            }))
            out += uniform.declaration;
    out += "layout(location = 0) out vec4 shadertoy_color;\n#line 1\n";
    for (const std::string_view line : split(text, '\n'))
        append_format(out, "{}\n", trim(line).starts_with("#version") ? "" : line);
    // The call stands on the line of the function that it calls.
    append_format(out,
                  "\n#line {}\nvoid main() {{ shadertoy_color = vec4(0.0, 0.0, 0.0, 1.0); "
                  "mainImage(shadertoy_color, gl_FragCoord.xy); }}\n",
                  find_function(definitions, "mainImage")->line);
    return out;
}

// Reports take a function whose name starts with '@' for the entry point, and so do not mention the call from main().
void mark_as_entry_point(std::vector<uint32_t>& module) {
    char* bytes = reinterpret_cast<char*>(module.data());
    const size_t at = std::string_view(bytes, module.size() * sizeof(uint32_t)).find("mainImage(vf4;vf2;");
    if (at != std::string_view::npos)
        bytes[at] = '@';
}

} // namespace

glsl::Result compile_shadertoy(const DialectRequest& request) {
    if (request.stage.value_or(Stage::Fragment) != Stage::Fragment)
        fail_at({request.source.name}, ErrorKind::Usage, "a file with mainImage() is a fragment shader");
    const std::string body = wrap_main_image(request.source.text);
    std::optional<Error> furthest;
    for (const char* header : language_headers) {
        try {
            const glsl::Source source{request.source.name, header + body};
            glsl::Result result = glsl::compile_opengl(Stage::Fragment, {&source, 1}, request.options);
            mark_as_entry_point(result.spirv);
            return result;
        } catch (const Error& error) {
            if (!furthest || error.place().line > furthest->place().line)
                furthest = error;
        }
    }
    throw Error(furthest.value());
}

} // namespace tepui::tools

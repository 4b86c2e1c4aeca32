// Only extensions that tepui is known to lack are listed. Any other shows where it is used: the front end, the back
// ends and the table of commands each refuse by name what they do not have.
#include "tools/shader_test/requirements.h"

#include <algorithm>

#include "util/error.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

struct MissingExtension {
    std::string_view name;
    const char* feature;
};

constexpr MissingExtension missing_extensions[] = {
    {"GL_ARB_bindless_texture", "bindless textures"},
    {"GL_ARB_compute_variable_group_size", "a workgroup size that the dispatch gives"},
    {"GL_ARB_geometry_shader4", "geometry shaders before GLSL 1.50"},
    {"GL_ARB_gpu_shader_fp64", "fp64"},
    {"GL_ARB_shader_subroutine", "subroutines"},
    {"GL_ARB_vertex_attrib_64bit", "64-bit attributes"},
    {"GL_EXT_gpu_shader4", "GLSL 1.30's features in older versions"},
    {"GL_EXT_shader_framebuffer_fetch", "framebuffer fetch"},
    {"GL_EXT_shader_framebuffer_fetch_non_coherent", "framebuffer fetch"},
    {"GL_INTEL_shader_atomic_float_minmax", "float atomics"},
    {"GL_INTEL_shader_integer_functions2", "Intel's integer functions"},
    {"GL_NV_compute_shader_derivatives", "derivatives in compute shaders"},
    {"GL_NV_fill_rectangle", "filling a triangle's bounding box"},
    {"GL_NV_shader_atomic_float", "float atomics"},
    {"GL_NV_shader_atomic_int64", "64-bit atomics"},
    {"GL_NV_viewport_array2", "viewport masks"},
    {"GL_NV_viewport_swizzle", "viewport swizzles"},
};

const MissingExtension* find_missing_extension(std::string_view name) {
    const auto* found = std::find_if(std::begin(missing_extensions), std::end(missing_extensions),
                                     [&](const MissingExtension& row) { return to_lower(row.name) == to_lower(name); });
    return found == std::end(missing_extensions) ? nullptr : found;
}

void check_requirement(const std::string& text, const Place& place) {
    const std::string word(split_words(text).front());
    if (const MissingExtension* missing = find_missing_extension(word))
        fail_at(place, ErrorKind::Unsupported, "{} ({}) is not supported", word, missing->feature);
    if (word.starts_with("!GL_") && find_missing_extension(word.substr(1)) == nullptr)
        fail_at(place, ErrorKind::Unsupported, "turning off the extension {} is not supported", word.substr(1));
    const bool is_comparison = word == "GL" || word == "GLSL" || word == "INT" || word.starts_with("GL_");
    if (is_comparison && text.find('<') != std::string::npos)
        fail_at(place, ErrorKind::Unsupported, "a lower version or limit than tepui's is not supported: '{}'", text);
}

} // namespace

Profile profile_of(const File& file) {
    if (file.es)
        return Profile::Es;
    bool core = file.glsl_version >= 140;
    for (const Line& line : file.requirements) {
        const std::vector<std::string_view> words = split_words(line.text, " \t>=");
        if (words.size() < 2 || words[0] != "GL")
            continue;
        if (words[1] == "COMPAT")
            return Profile::Compatibility;
        core |= parse_float(words.back()) >= 3.1;
    }
    return core ? Profile::Core : Profile::Compatibility;
}

void check_requirements(const File& file) {
    for (const Line& line : file.requirements)
        check_requirement(line.text, {file.path, line.number});
}

bool requires_a_limit(const File& file) {
    return std::any_of(file.requirements.begin(), file.requirements.end(), [](const Line& line) {
        return line.text.starts_with("GL_MAX_") || line.text.starts_with("INT GL_MAX_");
    });
}

} // namespace tepui::shader_test

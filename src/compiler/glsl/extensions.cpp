// The list of added extensions, and the built-ins that have another name in the core language.
#include "compiler/glsl/extensions.h"

namespace tepui::glsl {
namespace {

struct Renaming {
    std::string_view extension, name, core_name;
};

constexpr std::string_view counter_operations = "GL_ARB_shader_atomic_counter_ops";
constexpr std::string_view texture_arrays = "GL_EXT_texture_array";

constexpr Renaming renamings[] = {
    {"GL_AMD_texture_texture4", "texture4", "textureGather"},
    {"GL_ARB_draw_instanced", "gl_InstanceIDARB", "gl_InstanceID"},
    {texture_arrays, "texture1DArray", "texture"},
    {texture_arrays, "texture2DArray", "texture"},
    {texture_arrays, "texture1DArrayLod", "textureLod"},
    {texture_arrays, "texture2DArrayLod", "textureLod"},
    {texture_arrays, "shadow1DArray", "texture"},
    {texture_arrays, "shadow2DArray", "texture"},
    {texture_arrays, "shadow1DArrayLod", "textureLod"},
};

} // namespace

std::vector<std::string_view> added_extensions(const Version& version) {
    if (version.is_es() && version.number >= 310)
        return {"GL_NV_image_formats"};
    if (version.is_es())
        return {};
    return {"GL_AMD_conservative_depth",
            "GL_AMD_texture_texture4",
            "GL_AMD_vertex_shader_layer",
            "GL_AMD_vertex_shader_viewport_index",
            "GL_ARB_arrays_of_arrays",
            "GL_ARB_conservative_depth",
            "GL_ARB_draw_buffers",
            "GL_ARB_fragment_layer_viewport",
            "GL_ARB_shader_precision",
            "GL_ARB_texture_query_levels",
            "GL_MESA_shader_integer_functions",
            counter_operations,
            texture_arrays};
}

std::string_view glslang_extension_name(std::string_view extension) {
    return extension.starts_with("GL_AMD_vertex_shader_") ? "GL_ARB_shader_viewport_layer_array" : extension;
}

std::string_view core_name(std::string_view name, const Extensions& enabled) {
    if (name.starts_with("atomicCounter") && name.ends_with("ARB") && enabled.contains(counter_operations))
        return name.substr(0, name.size() - 3);
    for (const Renaming& renaming : renamings)
        if (renaming.name == name && enabled.contains(renaming.extension))
            return renaming.core_name;
    return {};
}

} // namespace tepui::glsl

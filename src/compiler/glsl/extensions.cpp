// The list of added extensions, and the built-ins that have another name in the core language.
#include "compiler/glsl/extensions.h"

namespace tepui::glsl {
namespace {

struct Renaming {
    std::string_view extension, name, core_name;
};

constexpr std::string_view counter_operations = "GL_ARB_shader_atomic_counter_ops";
constexpr std::string_view shader4 = "GL_EXT_gpu_shader4";
constexpr std::string_view texture_arrays = "GL_EXT_texture_array";

constexpr Renaming renamings[] = {
    {"GL_AMD_texture_texture4", "texture4", "textureGather"},
    {"GL_ARB_draw_instanced", "gl_InstanceIDARB", "gl_InstanceID"},
    {shader4, "truncate", "trunc"},
};

// GLSL 1.30 took the sampler's kind out of the names: texture2DArrayLod() became textureLod().
std::string lookup_without_kind(std::string_view name, bool only_arrays) {
    for (const std::string_view verb : {"textureSize", "texelFetch", "texture", "shadow"})
        for (const std::string_view kind : {"1DArray", "2DArray", "2DRect", "1D", "2D", "3D", "Cube", "Buffer"})
            if (name.starts_with(verb) && name.substr(verb.size()).starts_with(kind) && !name.ends_with("ARB") &&
                (!only_arrays || kind.ends_with("Array")))
                return std::string(verb == "shadow" ? "texture" : verb).append(name.substr(verb.size() + kind.size()));
    return {};
}

} // namespace

std::vector<std::string_view> added_extensions(const Version& version) {
    if (version.is_es() && version.number >= 310)
        return {"GL_NV_image_formats", "GL_OES_viewport_array", maximal_reconvergence, coherent_fetch,
                noncoherent_fetch};
    if (version.is_es())
        return {coherent_fetch, noncoherent_fetch};
    return {"GL_AMD_conservative_depth",
            "GL_AMD_texture_texture4",
            "GL_AMD_vertex_shader_layer",
            "GL_AMD_vertex_shader_viewport_index",
            "GL_ARB_arrays_of_arrays",
            "GL_ARB_compute_variable_group_size",
            "GL_ARB_conservative_depth",
            "GL_ARB_draw_buffers",
            "GL_ARB_fragment_layer_viewport",
            "GL_ARB_shader_precision",
            "GL_ARB_shader_subroutine",
            "GL_ARB_shading_language_include",
            "GL_ARB_texture_query_levels",
            "GL_MESA_shader_integer_functions",
            "GL_NV_shader_atomic_float",
            coherent_fetch,
            noncoherent_fetch,
            maximal_reconvergence,
            shader4,
            counter_operations,
            texture_arrays};
}

std::string_view glslang_extension_name(std::string_view extension) {
    if (extension == "GL_NV_shader_atomic_float")
        return "GL_EXT_shader_atomic_float";
    return extension.starts_with("GL_AMD_vertex_shader_") ? "GL_ARB_shader_viewport_layer_array" : extension;
}

std::string core_name(std::string_view name, const Extensions& enabled) {
    if (name.starts_with("atomicCounter") && name.ends_with("ARB") && enabled.contains(counter_operations))
        return std::string(name.substr(0, name.size() - 3));
    for (const Renaming& renaming : renamings)
        if (renaming.name == name && enabled.contains(renaming.extension))
            return std::string(renaming.core_name);
    if (enabled.contains(shader4) || enabled.contains(texture_arrays))
        return lookup_without_kind(name, !enabled.contains(shader4));
    return {};
}

} // namespace tepui::glsl

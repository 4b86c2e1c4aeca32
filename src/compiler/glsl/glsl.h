// GLSL to SPIR-V, through the glslang library, in a child process. Every function throws an Error that has the file,
// the line and glslang's text. In a build without glslang they throw ErrorKind::Unsupported.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/stage.h"

namespace tepui::glsl {

inline constexpr size_t max_source_bytes = size_t{2} << 20; // of a source, and of all that it includes
inline constexpr size_t max_include_depth = 64;

struct Source {
    std::string name; // the path, for messages, source lines and #include "..."
    std::string text;
    uint32_t first_line = 1; // where the text starts in that file

    void fields(auto& archive) { archive(name, text, first_line); }
};

struct Options {
    std::vector<std::string> defines; // NAME or NAME=VALUE
    std::vector<std::string> include_dirs;
    std::string entry = "main";
    std::string target_env; // vulkan1.0 to vulkan1.3, or opengl; if empty, Vulkan 1.2 and then OpenGL are tried
    uint32_t default_version = 110; // for OpenGL sources without #version
    bool default_es = false;
    // What #include finds under GL_ARB_shading_language_include: texts named by absolute paths, and the paths to
    // search.
    std::vector<Source> named_strings;
    std::vector<std::string> named_string_paths;
    std::vector<std::string> hidden_extensions; // whose macros are not defined: see offered_extensions.h

    void fields(auto& archive) {
        archive(defines, include_dirs, entry, target_env, default_version, default_es, named_strings,
                named_string_paths, hidden_extensions);
    }
};

struct Result {
    std::vector<uint32_t> spirv;
    std::vector<std::string> included_files;
    std::vector<std::string> subroutines; // the functions' names, by index
    // With `layout(local_size_variable)`, the specialization constants 0, 1 and 2 are the workgroup's size.
    bool has_variable_group_size = false;

    void fields(auto& archive) { archive(spirv, included_files, subroutines, has_variable_group_size); }
};

// A subroutine uniform is a `uint` uniform of this name that holds a function's index. Each stage has its own. A name
// that ends in array indices keeps them.
inline std::string subroutine_uniform(Stage stage, std::string_view name) {
    return "tepui_subroutine" + std::to_string(unsigned(stage)) + "_" + std::string(name);
}

// Under GL_ARB_bindless_texture a sampler or an image is a uvec2, whose x is its texture or image unit.
inline constexpr unsigned bindless_texture_units = 16;
inline constexpr unsigned bindless_image_units = 8;

// The stage that a name such as "vert" or "vertex" stands for. Stages that tepui lacks are refused by name.
std::optional<Stage> stage_from_name(std::string_view name);
// The same for a path such as "a.vert" or "a.vert.glsl".
std::optional<Stage> stage_from_path(std::string_view path);

// A Vulkan shader. One that only OpenGL's rules allow, such as old GLSL or loose uniforms, is read by those.
Result compile(Stage stage, const Source& source, const Options& options = {});

// One stage of an OpenGL program, which may be made of several shaders.
Result compile_opengl(Stage stage, std::span<const Source> sources, const Options& options = {});

// The function `options.entry` of an HLSL source, for Vulkan. A register's number is its binding, and its space its
// set. If a number stands for several kinds of resource, as b0 and t0 may, then t, s and u count from 100, 200 and 300.
Result compile_hlsl(Stage stage, const Source& source, const Options& options = {});

} // namespace tepui::glsl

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

    void fields(auto& archive) { archive(defines, include_dirs, entry, target_env, default_version, default_es); }
};

struct Result {
    std::vector<uint32_t> spirv;
    std::vector<std::string> included_files;

    void fields(auto& archive) { archive(spirv, included_files); }
};

// The stage that a name such as "vert" or "vertex" stands for. Stages that tepui lacks are refused by name.
std::optional<Stage> stage_from_name(std::string_view name);
// The same for a path such as "a.vert" or "a.vert.glsl".
std::optional<Stage> stage_from_path(std::string_view path);

// A Vulkan shader. One that only OpenGL's rules allow, such as old GLSL or loose uniforms, is read by those.
Result compile(Stage stage, const Source& source, const Options& options = {});

// One stage of an OpenGL program, which may be made of several shaders.
Result compile_opengl(Stage stage, std::span<const Source> sources, const Options& options = {});

} // namespace tepui::glsl

// piglit's .shader_test files: their sections, and the SPIR-V of their shaders.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/glsl/glsl.h"
#include "compiler/link/rules/rules.h"
#include "compiler/options.h"

namespace tepui::shader_test {

inline constexpr uint32_t max_window_side = 4096;

// A line that is neither blank nor a comment, without its trailing comment.
struct Line {
    uint32_t number = 0;
    std::string text;
};

struct File {
    std::string path;
    // From [require].
    uint32_t glsl_version = 110;
    bool es = false;
    uint32_t width = 250;
    uint32_t height = 250;
    link::Linkage linkage = link::Linkage::OneProgram;
    bool uses_spirv = false; // in place of the GLSL, and so without names
    std::vector<Line> requirements; // all its lines

    // By stage.
    std::array<std::vector<glsl::Source>, stage_count> shaders;
    std::array<std::optional<glsl::Source>, stage_count> spirv, arb_programs;
    std::array<std::vector<Line>, stage_count> specializations;
    bool has_passthrough = false;

    std::vector<glsl::Source> includes; // each starts with a line that has its path
    std::vector<Line> include_paths;
    std::vector<Line> vertex_data;
    std::vector<Line> test;

    // Whether the file gives the stage in any language that is in use.
    bool has_stage(Stage stage) const;
    // Whether a shader in GLSL has this text.
    bool mentions(std::string_view text) const;
};

// A section that piglit has and tepui lacks, such as [geometry layout], is ErrorKind::Unsupported.
File parse(const std::string& path, std::string_view text);
File read(const std::string& path);

// One module for each stage that the file has, in pipeline order, if they link. `options` may add macros and include
// folders.
std::vector<Module> compile_modules(const File& file, const glsl::Options& options = {});

} // namespace tepui::shader_test

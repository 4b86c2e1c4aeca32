// piglit's .shader_test files: their sections, and the SPIR-V of their shaders.
#pragma once

#include <array>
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
    std::vector<Line> requirements; // all its lines

    std::array<std::vector<glsl::Source>, stage_count> shaders;
    std::vector<Line> vertex_data;
    std::vector<Line> test;
};

// A section that piglit has and tepui lacks, such as a tessellation shader, is ErrorKind::Unsupported.
File parse(const std::string& path, std::string_view text);
File read(const std::string& path);

// One module for each stage that the file has, in pipeline order, if they link. `options` may add macros and include
// folders.
std::vector<Module> compile_modules(const File& file, const glsl::Options& options = {});

// The same for a program that is to run. A vertex or fragment stage that the file leaves to fixed function gets a
// shader which transforms and passes on the built-in attributes.
std::vector<Module> compile_complete_program(const File& file);

} // namespace tepui::shader_test

// The SPIR-V of a file's program, from whichever language each stage is written in.
#pragma once

#include "tools/shader_test/file.h"

namespace tepui::shader_test {

struct LinkedProgram {
    std::vector<Module> modules; // of the stages that the file has
    std::array<std::vector<std::string>, stage_count> subroutines; // the functions' names, by index
    bool has_variable_group_size = false;
};

// A program that is to run. Unlike compile_modules(), this refuses one that lacks what a draw or a dispatch needs.
LinkedProgram link_program(const File& file, const glsl::Options& options);

inline constexpr uint32_t fixed_texture_units = 8;

// Masks of the units that have a 2D texture enabled, and of those where it compares depths.
struct FixedTexturing {
    uint8_t units = 0, shadow_units = 0;

    bool operator==(const FixedTexturing&) const = default;
};

// What OpenGL does for a program that lacks the stage, in the state that the commands can reach.
Module fixed_vertex_stage(const File& file);
Module fixed_fragment_stage(const File& file, FixedTexturing texturing);

// The module of a stage's `spirv` and `specializations` sections.
Module assemble_section(const File& file, Stage stage);

} // namespace tepui::shader_test

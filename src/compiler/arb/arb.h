// The assembly languages of ARB_vertex_program and ARB_fragment_program. They reach OpenGL's fixed-function state as
// old GLSL does, so a program is turned into GLSL, whose front end already knows that state.
#pragma once

#include "compiler/glsl/glsl.h"

namespace tepui::arb {

inline constexpr uint32_t max_parameters = 4096; // of program.env, of program.local, and of one PARAM array

// A statement keeps its line, so that later messages point into the program. Throws an Error that has the line.
glsl::Source to_glsl(Stage stage, const glsl::Source& program);

// The uniform array of vec4 that stands for program.local, or else for program.env.
std::string parameter_array(Stage stage, bool is_local);

} // namespace tepui::arb

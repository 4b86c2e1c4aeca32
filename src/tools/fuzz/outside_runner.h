// A second opinion on the front end and the interpreter: piglit's shader_runner, on whatever OpenGL driver it finds.
#pragma once

#include "tools/shader_test/run.h"

namespace tepui::fuzz {

// Runs `program FILE -auto -fbo` on a file that holds `text`. Only a wrong result counts as a failure. Whatever else
// keeps the case from passing, such as a driver that refuses the shader, is a skip with the program's first line.
shader_test::RunResult run_outside(const std::string& program, const std::string& text);

} // namespace tepui::fuzz

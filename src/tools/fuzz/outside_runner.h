// A second opinion on the front end and the interpreter: piglit's shader_runner, on whatever OpenGL driver it finds.
#pragma once

#include "tools/shader_test/run.h"

namespace tepui::fuzz {

// A runner may print this and a number for the wrong values that it found. The failure's message then has it too.
constexpr std::string_view checksum_mark = " (checksum ";

// Runs `program FILE -auto -fbo` on a file that holds `text`. Only a wrong result counts as a failure. Whatever else
// keeps the case from passing, such as a driver that refuses the shader, is a skip with the program's first line.
shader_test::RunResult run_outside(const std::string& program, const std::string& text);

// The same on a driver of `tepui exec`, with one of its compilers. To spare the driver's start, each process keeps one
// `program -` for each compiler, which reads a file's name from each line of its input and ends each answer with a zero
// byte. Here it is also a failure if the program dies, or if the compiler or the simulated GPU complains. A program
// that takes over `seconds` is ended, which is a failure only with tepui.
shader_test::RunResult run_with_compiler(const std::string& program, const std::string& compiler, double seconds,
                                         const std::string& text);

} // namespace tepui::fuzz

// Makes modules from GLSL or SPIR-V assembly, and runs compute shaders on the reference interpreter.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/glsl/glsl.h"
#include "compiler/nir/optimization/optimize.h"
#include "compiler/spirv/read.h"

namespace tepui::test {

using Words = std::vector<uint32_t>;

Module from_glsl(Stage stage, const std::string& text);
Module from_opengl(Stage stage, const std::string& text);
// A compute shader with every type extension, `uint data[]` at binding 0, and `id` for the invocation's index.
Module kernel(const std::string& declarations, const std::string& body, unsigned invocations = 1);

Module assemble(const std::string& text);
// The text of a compute module whose main has `body` after its first label. It declares %void, %bool, %uint, %float,
// the constants %c0 to %c4, and %p0 to %p3, which point to the first words of binding 0.
std::string kernel_assembly(const std::string& body, const std::string& declarations = "",
                            const std::string& functions = "");

// Read, validated, optimised and validated again.
nir::Shader prepared(const Module& module, const nir::Tuning& tuning = {}, const VariantKey& key = {});
unsigned count(const nir::Shader& shader, nir::Op op);

// Runs one workgroup, with `data` as every buffer and the buffer's address as the push constants.
Words run(const nir::Shader& shader, Words data);
// Also checks that the result is the same before and after optimising.
Words run(const Module& module, const Words& data);
// The same on a target's simulator, with all checkers on.
Words run_on(const char* target, const Module& module, Words data);

// What `action` throws, or an Internal error that says "no error".
Error error_of(const std::function<void()>& action);

} // namespace tepui::test

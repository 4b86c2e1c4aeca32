// Draws arbitrary triangles with given machine code, and with its source on the nir interpreter.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "compiler/compiled.h"
#include "compiler/options.h"

namespace tepui::driver {

// Gets the interpreter's pipeline, for its interfaces.
using PipelineMaker = std::function<CompiledPipeline(const CompiledPipeline&)>;

// Prints a line that starts with `label`, and says whether the two images agree.
bool draws_like_interpreter(const std::string& label, std::span<const Module> modules, const PipelineMaker& make);

} // namespace tepui::driver

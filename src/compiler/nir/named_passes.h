// The passes by name, with default settings, for `tepui opt` and the pass tests.
#pragma once

#include <string>
#include <string_view>

#include "compiler/nir/form/shader.h"

namespace tepui::nir {

std::string pass_names(); // separated by commas

// Runs each pass of a comma-separated list, drops the dead code that it leaves, and validates the result. An unknown
// name is a usage Error.
void run_named_passes(Shader& shader, std::string_view list);

} // namespace tepui::nir

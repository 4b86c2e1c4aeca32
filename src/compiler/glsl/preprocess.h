// From a source's text to its tokens. This always happens at the source's own version, which settles __VERSION__ and
// the predefined macros.
#pragma once

#include <memory>

#include "compiler/glsl/tokens.h"

namespace tepui::glsl {

// Adds the files that it reads to `included_files`.
std::unique_ptr<Tokens> preprocess(const Source& source, Stage stage, Rules rules, const Options& options,
                                   std::vector<std::string>& included_files);

// A #define line for each of the options' macros.
std::string macro_definitions(const Options& options);

// The first version at which glslang has the stage.
unsigned first_version_with(Stage stage, bool es);

} // namespace tepui::glsl

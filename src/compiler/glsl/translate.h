// The child process's half of a compile. Each source is preprocessed, rewritten and parsed; the stage is then linked,
// turned into SPIR-V and repaired.
#pragma once

#include "compiler/glsl/glsl.h"
#include "compiler/glsl/version.h"

namespace tepui::glsl {

// By the first of `rules` that takes the sources. If none does, the error is that of the one that read furthest.
Result translate(Stage stage, std::span<const Source> sources, const Options& options, std::span<const Rules> rules);

// hlsl.cpp
Result translate_hlsl(Stage stage, const Source& source, const Options& options);

} // namespace tepui::glsl

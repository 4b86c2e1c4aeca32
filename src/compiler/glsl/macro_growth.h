// glslang sets no limit on macros, so a few lines of them could use up its time and memory. This names the line.
#pragma once

#include "compiler/glsl/glsl.h"

namespace tepui::glsl {

inline constexpr size_t max_macro_tokens = size_t{1} << 21; // that all expansions of a source read and write
inline constexpr size_t max_macro_depth = 256;

// Expands the macros of a source and of what it includes, only to count. Throws ErrorKind::Limit at the line where they
// pass max_macro_tokens or max_macro_depth. Every mistake is left for glslang to report.
void check_macro_growth(const Source& source, const Options& options);

} // namespace tepui::glsl

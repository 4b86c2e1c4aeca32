// Which GLSL extensions a chip offers. A shader that asks with #ifdef must take its other path where the chip lacks the
// feature. One that uses the feature regardless is refused later, at the line that does.
#pragma once

#include <string>
#include <vector>

#include "compiler/features.h"

namespace tepui::glsl {

// The extensions that need a feature outside this set, for Options::hidden_extensions.
std::vector<std::string> extensions_beyond(FeatureSet features);

} // namespace tepui::glsl

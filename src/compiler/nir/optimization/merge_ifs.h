// Joins neighbouring ifs that have one condition and no else.
#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::nir {

void merge_ifs(Shader& shader);

} // namespace tepui::nir

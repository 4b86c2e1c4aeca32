// A step of RADV's own lowering, for the shaders that tepui has read itself and RADV has not seen.
#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::mesa {

// Scalar loads fetch only whole words. So a load of 8 or 16 bits from a read-only buffer, at an offset that all lanes
// share, becomes a load of the word around it. RADV rounds a buffer's size up to words, so that word is in range.
void widen_uniform_loads(nir::Shader& shader);

} // namespace tepui::mesa

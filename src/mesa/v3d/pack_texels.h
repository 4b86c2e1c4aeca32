// Image stores in Mesa's formats. The state tracker's own shaders store to many that SPIR-V has no name for.
#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::mesa {

// Packs the texel of each image store by its resource's format, which is a pipe_format, and gives the resource a format
// of whole words, which the back end stores as they are.
void pack_stored_texels(nir::Shader& shader);

} // namespace tepui::mesa

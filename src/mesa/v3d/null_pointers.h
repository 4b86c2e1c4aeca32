// Vulkan's variable pointers, as far as v3dv offers them.
#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::mesa {

// A pointer that is chosen at run time must point into one storage buffer, or be null. A null one is never followed, so
// this gives each access the constant index of that buffer. It needs the strict form.
void settle_buffer_indices(nir::Shader& shader);

} // namespace tepui::mesa

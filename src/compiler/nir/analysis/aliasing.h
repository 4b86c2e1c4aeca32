// Decides how freely the loads from read-only buffers and images may move.
//
// `readonly` only says that a shader does not write through this name. Unless the name is also `restrict`, the same
// memory may be bound to another that is written, as in a kernel that works in place. SPIR-V would have such names
// decorated Aliased, but glslang does not do that, so every name without Restrict is taken to be aliased.
#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::nir {

// A reader gives every load through such a name flag::unclobbered. This takes it away again from those that can run
// after a write, and makes all of them reorderable if there is no write. `first_write` is the index at which the first
// write through a name without Restrict was built, or lies past the end.
void settle_read_only_loads(Shader& shader, uint32_t first_write);

} // namespace tepui::nir

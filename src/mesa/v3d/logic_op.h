// Logic operations on colours. V3D's blender has none, so the shader reads the tile buffer and does them itself.
#pragma once

#include "compiler/nir/form/builder.h"
#include "mesa/v3d/request.h"

namespace tepui::mesa {

// Stores a colour of four channels, combined with what the target holds as the key says. Returns false, and builds
// nothing, if no operation applies to that target.
bool store_with_logic_op(nir::Builder& b, const v3d_fs_key& key, uint32_t target, nir::Value colour);

} // namespace tepui::mesa

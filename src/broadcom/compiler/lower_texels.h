// Image stores, whose texels V3D packs in the shader.
#pragma once

#include "compiler/nir/form/builder.h"

namespace tepui::v3d {

// Emits `store`, an image_store to descriptor `element`, with its texel as the words that lie in memory.
void store_packed_texel(nir::Builder& b, const nir::Instr& store, nir::Values sources, uint16_t element);

} // namespace tepui::v3d

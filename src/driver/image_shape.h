// From an image's type in a shader to the runtime's texture.
#pragma once

#include "compiler/interface.h"
#include "runtime/texture.h"

namespace tepui::driver {

inline constexpr uint32_t max_image_side = 16384;

// A texture of one level, without an address. `size` has the image's axes (two for a cube), then its layers, which
// count faces in a cube array. Throws an Error if a size is 0 or past the limit.
runtime::Texture shape_texture(ImageDim dim, bool arrayed, runtime::Format format, const std::array<uint32_t, 3>& size);

} // namespace tepui::driver

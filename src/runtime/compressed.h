// Formats that are compressed in blocks. A block is decoded whole, into texels of a plain format.
#pragma once

#include <cstdint>

#include "runtime/format.h"

namespace tepui::runtime {

// The plain format that holds every value of a block. An sRGB format's is still sRGB.
Format decoded_format(Format compressed);

// Writes a block's texels in decoded_format(), row by row. The result may depend on nothing but the arguments.
using BlockDecoder = void (*)(Format format, const uint8_t* block, uint8_t* texels);

// ETC2 and EAC are decoded here, because the Vulkan driver needs them. Other formats need a decoder from elsewhere.
void decode_etc2_block(Format format, const uint8_t* block, uint8_t* texels);

// The texels of a block, from a cache that each host thread has. They last until the thread's next call.
const uint8_t* decoded_block(Format format, const uint8_t* block, BlockDecoder other_formats);

} // namespace tepui::runtime

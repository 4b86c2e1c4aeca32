// Mesa's decoders of BC and ASTC blocks, for the runtime's sampler.
#pragma once

#include "runtime/compressed.h"

namespace tepui::mesa {

// A runtime::BlockDecoder. ASTC is decoded to 8 bits, and an HDR block gives the error colour.
void decode_block(runtime::Format format, const uint8_t* block, uint8_t* texels);

} // namespace tepui::mesa

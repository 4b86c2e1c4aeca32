// BLAKE3, by which Mesa names a shader's source.
#pragma once

#include <string>
#include <string_view>

namespace tepui::tools {

// The 32 bytes of the plain, unkeyed hash.
std::string blake3(std::string_view input);

} // namespace tepui::tools

// Mesa's own disassembler, as an outside witness for the words that tepui encodes.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace tepui::mesa {

// A line for each word. `generation` is that of the chip, such as 6. Throws at the first word that Mesa does not know,
// or that has bits set which it does not expect.
std::string disassemble_with_mesa(std::span<const uint8_t> code, unsigned generation);

} // namespace tepui::mesa

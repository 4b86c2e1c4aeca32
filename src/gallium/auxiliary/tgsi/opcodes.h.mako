<%! from opcodes import OPCODES %>\
#pragma once

#include <cstdint>

namespace tepui::tgsi {

enum class Opcode : uint8_t {
% for op in OPCODES:
    ${op.name},
% endfor
};
inline constexpr unsigned opcode_count = ${len(OPCODES)};

} // namespace tepui::tgsi

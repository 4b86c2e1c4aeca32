<%!
from formats import ENCODINGS
from opcodes import OPCODES
%>\
#pragma once

#include <cstdint>

namespace tepui::rdna {

enum class Op : uint16_t {
    none,
% for name in OPCODES:
    ${name},
% endfor
};
constexpr unsigned op_count = ${len(OPCODES) + 1};

enum class Encoding : uint8_t {
% for encoding in ENCODINGS:
    ${encoding.name},
% endfor
};
constexpr unsigned encoding_count = ${len(ENCODINGS)};

} // namespace tepui::rdna

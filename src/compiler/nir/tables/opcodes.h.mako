<%! from opcodes import OPCODES, TRAITS, enumerator %>\
#pragma once

#include <cstdint>

namespace tepui::nir {

enum class Op : uint16_t {
% for op in OPCODES:
    ${enumerator(op.name)},
% endfor
};
inline constexpr unsigned op_count = ${len(OPCODES)};

using Traits = uint32_t; // a mask of those below

namespace trait {
% for bit, (name, meaning) in enumerate(TRAITS.items()):
inline constexpr Traits ${name} = 1 << ${bit}; // ${meaning}
% endfor
} // namespace trait

} // namespace tepui::nir

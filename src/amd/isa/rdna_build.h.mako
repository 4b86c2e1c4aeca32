<%!
from formats import SLOTS
from opcodes import OPCODES
%>\
// A function for each opcode that takes its operands, results first, and gives the instruction in its first encoding.
#pragma once

#include "amd/isa/instr.h"

namespace tepui::rdna::build {

% for op in OPCODES.values():
inline Instr ${op.name}(${", ".join("Reg " + slot for slot in op.types)}) {
    return make_instr(Op::${op.name}, {${", ".join(slot if slot in op.types else "Reg{}" for slot in SLOTS)}});
}
% endfor

} // namespace tepui::rdna::build

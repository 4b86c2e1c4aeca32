<%
from instruction_set import InstructionSet, camel
isa = InstructionSet(inputs[0])
%>\
#pragma once

#include <cstdint>

namespace tepui::adreno {

enum class Op : uint8_t {
% for op in isa.ops:
    ${camel(op.name)},
% endfor
};

inline constexpr unsigned op_count = ${len(isa.ops)};

struct OpInfo {
    const char* name;
    const char* space;
    uint8_t category;
    uint8_t first_form;
    uint8_t form_count;
    uint64_t opcode_bits;
% for trait in isa.traits:
    bool is_${trait};
% endfor
};

extern const OpInfo op_infos[op_count];

inline const OpInfo& info(Op op) {
    return op_infos[unsigned(op)];
}

} // namespace tepui::adreno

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

// By OpInfo::variant.
inline constexpr Op gather_ops[] = {${isa.variants("gather")}};
inline constexpr Op one_lane_gradient_ops[] = {${isa.variants("one_lane")}};

struct OpInfo {
    const char* name;
    const char* space; // the letter of the memory that it accesses by address: g, l or p
    uint8_t variant; // the component that a gather collects, or the lane of each quad that a samgp serves
    uint8_t category;
    uint16_t first_form;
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

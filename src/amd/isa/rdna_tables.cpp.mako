<%!
from formats import ENCODINGS, SIGNED_IMMEDIATE, SLOTS
from opcodes import FAMILIES, INVERSE, OPCODES, SWAPPED, WRITING_EXEC, wide_form

def camel(name):
    return "".join(part.capitalize() for part in name.split("_"))

FORMS = sorted((ENCODINGS.index(encoding) << 10 | code, op.name) for op in OPCODES.values() for encoding, code in op.forms)
assert len(dict(FORMS)) == len(FORMS)
%>\
#include "amd/isa/tables.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::rdna {

const OpInfo op_infos[op_count] = {
    {"none"},
% for op in OPCODES.values():
    {"${op.name}", Encoding::${op.encoding.name}, Unit::${op.unit}, ${op.code}, \
${" | ".join("OpFlag::" + flag for flag in op.flags) or 0}, ${op.condition}, ${op.variant}, \
{${", ".join("Type::" + op.types.get(slot, "None") for slot in SLOTS)}}, \
Op::${SWAPPED.get(op.name, "none")}, Op::${INVERSE.get(op.name, "none")}, Op::${WRITING_EXEC.get(op.name, "none")}, \
Op::${wide_form(op)}, ${hex(sum(1 << ENCODINGS.index(encoding) for encoding, _ in op.forms))}},
% endfor
};

Op family_member(Op head, unsigned variant) {
    switch (unsigned(head) << 8 | variant) {
% for (head, variant), name in FAMILIES.items():
    case unsigned(Op::${head}) << 8 | ${variant}: return Op::${name};
% endfor
    default: fail_check("the family has such a member", __func__);
    }
}

const EncodingInfo encoding_infos[encoding_count] = {
% for e in ENCODINGS:
    {${hex(e.mask)}, ${hex(e.match)}, ${hex(e.known_bits())}, ${e.dwords}, ${e.opcode[0]}, ${e.opcode[1]}, \
${"no_opcode_top" if e.opcode_top is None else e.opcode_top}, "${e.suffix}", \
${len(e.operands)}, {${", ".join(camel(slot) for slot in e.operands)}}, \
${len(e.modifiers)}, {${", ".join("Modifier::" + camel(name) for name in e.modifiers)}}},
% endfor
};

std::span<const Form> all_forms() {
    static constexpr Form forms[] = {
% for key, name in FORMS:
        {${key}, Op::${name}},
% endfor
    };
    return forms;
}

uint64_t pack_fields(const Instr& instr) {
    switch (instr.encoding) {
% for e in ENCODINGS:
    case Encoding::${e.name}:
        return ${hex(e.match)}\
% for p in e.pieces:
 | uint64_t{get_field(${"~" * p.inverted}uint32_t(instr.${p.member}), ${p.shift}, ${p.width})} << ${p.position}\
% endfor
;
% endfor
    }
    return 0;
}

template <typename Member>
static void add_bits(Member& member, uint32_t bits) {
    member = Member(member | bits);
}

void unpack_fields(uint64_t bits, Instr& instr) {
    switch (instr.encoding) {
% for e in ENCODINGS:
    case Encoding::${e.name}:
% for member, value in e.implied.items():
        instr.${member} = Reg(${value});
% endfor
% for p in e.pieces:
        add_bits(instr.${p.member}, get_field(${"~" * p.inverted}bits, ${p.position}, ${p.width}) << ${p.shift});
% endfor
% if e.name in SIGNED_IMMEDIATE:
        instr.imm = int32_t(sign_extend(instr.imm, ${SIGNED_IMMEDIATE[e.name]}));
% endif
        break;
% endfor
    }
}

} // namespace tepui::rdna

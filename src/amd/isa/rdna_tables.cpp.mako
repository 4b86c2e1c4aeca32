<%!
from formats import ENCODINGS, GENERATIONS, SLOTS, Layout
from opcodes import DUAL_CODES, FAMILIES, INVERSE, OPCODES, SWAPPED, WRITING_EXEC, forms_of, wide_form

def camel(name):
    return "".join(part.capitalize() for part in name.split("_"))

def listed(values):
    return "{" + ", ".join(map(str, values)) + "}"

def split(bits):
    return listed([hex(bits % 2**64), hex(bits >> 64)])

NUMBERS = {encoding.name: number for number, encoding in enumerate(ENCODINGS)}
FORMS = [sorted((NUMBERS[e.name] << 10 | code, op.name) for op in OPCODES.values() for e, code in forms_of(op, g))
         for g in GENERATIONS]
assert all(len(dict(forms)) == len(forms) for forms in FORMS)

# The cases of a switch on an encoding and a generation, with one body for the generations that share a layout.
def layout_cases():
    for e in ENCODINGS:
        layouts = list(e.layouts.values())
        for index, layout in enumerate(layouts):
            if layout not in layouts[:index]:
                keys = [f"layout_key(Encoding::{e.name}, Generation({g}))" for g in e.layouts if e.layouts[g] == layout]
                yield " ".join(f"case {key}:" for key in keys), layout

def packed(pieces, first):
    return "".join(f" | uint64_t{{get_field({'~' * p.inverted}uint32_t(instr.{p.member}), {p.shift}, {p.width})}} << "
                   f"{p.position - first}" for p in pieces if 0 <= p.position - first < 64)
%>\
#include "amd/isa/tables.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::rdna {

const OpInfo op_infos[op_count] = {
    {"none"},
% for op in OPCODES.values():
    {"${op.name}", Encoding::${op.encoding.name}, Unit::${op.unit}, ${listed(op.codes.get(g, 0) for g in GENERATIONS)}, \
${" | ".join("OpFlag::" + flag for flag in op.flags) or 0}, ${op.condition}, ${op.variant}, \
${listed("Type::" + op.types.get(slot, "None") for slot in SLOTS)}, \
Op::${SWAPPED.get(op.name, "none")}, Op::${INVERSE.get(op.name, "none")}, Op::${WRITING_EXEC.get(op.name, "none")}, \
Op::${wide_form(op)}, ${listed(hex(sum(1 << NUMBERS[e.name] for e, _ in forms_of(op, g))) for g in GENERATIONS)}, \
${DUAL_CODES.get(op.name, "no_dual_code")}},
% endfor
};

const char* op_name(Op op, Generation generation) {
    static constexpr const char* names[op_count][generation_count] = {
        {"none", "none"},
% for op in OPCODES.values():
        ${listed(f'"{op.name_in(g)}"' for g in GENERATIONS)},
% endfor
    };
    return names[unsigned(op)][unsigned(generation)];
}

Op family_member(Op head, unsigned variant) {
    switch (unsigned(head) << 8 | variant) {
% for (head, variant), name in FAMILIES.items():
    case unsigned(Op::${head}) << 8 | ${variant}: return Op::${name};
% endfor
    default: fail_check("the family has such a member", __func__);
    }
}

Op dual_half_numbered(unsigned code) {
    switch (code) {
% for name, code in DUAL_CODES.items():
    case ${code}: return Op::${name};
% endfor
    default: return Op::none;
    }
}

const EncodingInfo encoding_infos[encoding_count] = {
% for e in ENCODINGS:
<% assert len({layout.dwords for layout in e.layouts.values()}) == 1 %>\
    {${max(layout.dwords for layout in e.layouts.values())}, "${e.suffix}", \
${len(e.operands)}, ${listed(map(camel, e.operands))}, \
${len(e.modifiers)}, ${listed("Modifier::" + camel(name) for name in e.modifiers)}},
% endfor
};

## No bits match an encoding that the generation lacks.
const BitLayout bit_layouts[generation_count][encoding_count] = {
% for g in GENERATIONS:
    {
% for layout in (e.layouts.get(g, Layout(match=1)) for e in ENCODINGS):
        {${hex(layout.mask)}, ${hex(layout.match)}, ${split(layout.known)}, ${layout.opcode[0]}, ${layout.opcode[1]}, \
${"no_opcode_top" if layout.opcode_top is None else layout.opcode_top}},
% endfor
    },
% endfor
};

std::span<const Form> all_forms(Generation generation) {
% for g in GENERATIONS:
    static constexpr Form forms${g}[] = {
% for key, name in FORMS[g]:
        {${key}, Op::${name}},
% endfor
    };
% endfor
    static constexpr std::span<const Form> forms[] = ${listed(f"forms{g}" for g in GENERATIONS)};
    return forms[unsigned(generation)];
}

static constexpr unsigned layout_key(Encoding encoding, Generation generation) {
    return unsigned(encoding) * generation_count + unsigned(generation);
}

InstrBits pack_fields(const Instr& instr, Generation generation) {
    switch (layout_key(instr.encoding, generation)) {
% for cases, layout in layout_cases():
    ${cases}
        return {${hex(layout.match)}${packed(layout.pieces, 0)}, uint32_t(0${packed(layout.pieces, 64)})};
% endfor
    default: return {};
    }
}

template <typename Member>
static void add_bits(Member& member, uint32_t bits) {
    member = Member(member | bits);
}

void unpack_fields(InstrBits bits, Generation generation, Instr& instr) {
    switch (layout_key(instr.encoding, generation)) {
% for cases, layout in layout_cases():
    ${cases}
% for member, value in layout.implied.items():
        instr.${member} = Reg(${value});
% endfor
% for p in layout.pieces:
        add_bits(instr.${p.member}, get_field(${"~" * p.inverted}bits.${"first" if p.position < 64 else "third"}, \
${p.position % 64}, ${p.width}) << ${p.shift});
% endfor
% if layout.signed_width:
        instr.imm = int32_t(sign_extend(instr.imm, ${layout.signed_width}));
% endif
        break;
% endfor
    default: break;
    }
}

} // namespace tepui::rdna

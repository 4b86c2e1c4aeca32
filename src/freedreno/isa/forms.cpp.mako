<%
from instruction_set import Bits, InstructionSet, camel
isa = InstructionSet(inputs[0])
operand_index = {"dst": 0, "a": 1, "b": 2, "c": 3, "d": 4}

def is_half(operand):
    return {"": "false", "half": "true", "sources": "half", "result": "half != converts",
            "type": "is_half(i.type)", "source_type": "is_half(i.source_type)"}[operand.get("width")]
%>\
#include "freedreno/isa/forms.h"

namespace tepui::adreno {

const OpInfo op_infos[op_count] = {
% for op in isa.ops:
    {"${op.name}", "${op.space}", ${op.variant}, ${op.category}, ${op.first_form}, ${op.form_count}, ${hex(op.opcode_bits)},
     ${", ".join(str(trait in op.traits).lower() for trait in isa.traits)}},
% endfor
};

namespace {

<% conditions = sorted({form.needs for form in isa.forms}) %>\
% for n, condition in enumerate(conditions):
bool exists_${n}([[maybe_unused]] const Core& core) {
    return ${condition};
}

% endfor
% for n, form in enumerate(isa.forms):
bool fits_${n}([[maybe_unused]] const Instruction& i) {
    return ${form.test};
}

void imply_${n}([[maybe_unused]] Instruction& i) {
  % for member, value in form.settings:
    i.${member} = ${value};
  % endfor
}

uint64_t encode_${n}(const Instruction& i) {
    uint64_t word = 0;
    uint64_t bits = 0;
  % for field in form.fields:
<% bits = Bits(field["bits"]) %>\
    % if bits.width == 1:
    bits = i.${field["member"]};
    % else:
    bits = checked_field(i, int64_t(i.${field["member"]}) - ${field.get("from") or 0}, ${bits.width}, ${"true" if field.get("signed") else "false"}, "${field["member"]}");
    % endif
    word |= ${bits.scatter()};
  % endfor
  % for operand in form.operands:
    bits = encode_operand(i, Codec::${camel(operand["codec"])}, i.${operand["member"]});
    word |= ${Bits(operand["bits"]).scatter()};
  % endfor
  % if form.bit("full"):
    word |= uint64_t(!i.a.half) << ${form.bit("full")};
  % endif
  % if form.bit("converts"):
    word |= uint64_t(i.dst.value < a0 && i.dst.half != i.a.half) << ${form.bit("converts")};
  % endif
    return word;
}

void decode_${n}(uint64_t word, Instruction& i) {
    [[maybe_unused]] const bool half = ${f"(word >> {form.bit('full')} & 1) == 0" if form.bit("full") else "info(i.op).is_half"};
    [[maybe_unused]] const bool converts = ${f"(word >> {form.bit('converts')} & 1) != 0" if form.bit("converts") else "false"};
    imply_${n}(i);
  % for field in form.fields:
<%
    bits = Bits(field["bits"])
    value = f"sign_extend({bits.gather()}, {bits.width})" if field.get("signed") else f"({bits.gather()}) + {field.get('from') or 0}"
%>\
    i.${field["member"]} = decltype(i.${field["member"]})(${value});
  % endfor
  % for operand in form.operands:
    decode_operand(Codec::${camel(operand["codec"])}, ${Bits(operand["bits"]).gather()}, ${is_half(operand)}, i.${operand["member"]});
  % endfor
}

const Token syntax_${n}[] = {
  % for kind, text in form.tokens():
    % if kind == "Operand":
    {Token::Operand, ${operand_index[text]}, Codec::${form.codec(text)}},
    % elif kind == "Member":
    {Token::Member, ${isa.members.index(text)}},
    % else:
    {Token::${kind}, 0, {}, "${text}"},
    % endif
  % endfor
};

% endfor
const Form form_table[] = {
% for n, form in enumerate(isa.forms):
    {${hex(form.fixed)}, ${hex(form.variable)}, exists_${conditions.index(form.needs)}, fits_${n}, imply_${n}, encode_${n}, decode_${n}, syntax_${n}},
% endfor
};

const Spelling spelling_table[] = {
% for member in isa.members:
<% spelling = isa.spellings.get(member) %>\
    {Spelling::${"Words" if spelling and spelling.get("words") else camel(spelling["number"]) if spelling else "Decimal"}, "${spelling.get("words") if spelling else ""}",
     [](const Instruction& i) { return int32_t(i.${member}); },
     [](Instruction& i, int32_t value) { i.${member} = decltype(i.${member})(value); }},
% endfor
};

} // namespace

std::span<const Form> forms_of(Op op) {
    return std::span(form_table).subspan(info(op).first_form, info(op).form_count);
}

std::span<const Spelling> member_spellings() {
    return spelling_table;
}

std::span<const Spelling> prefix_spellings() {
    return std::span(spelling_table).first(${len(isa.prefixes)});
}

} // namespace tepui::adreno

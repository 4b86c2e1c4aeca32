<%!
from opcodes import OPCODES, IMMEDIATES, fixed_bits

def alu_type(name):
    kind = {"f": "Float", "i": "Int", "u": "Uint", "b": "Bool"}[name[0]]
    return f"{{BaseType::{kind}, {fixed_bits(name)}}}"

def position(op, source):
    return op.sources.index(source) if source in op.sources else -1

def immediates(op):
    slots = {IMMEDIATES[name][0]: f'"{name}"' for name in op.immediates}
    return ", ".join(slots.get(slot, "nullptr") for slot in range(3))
%>\
#include "compiler/nir/form/op_info.h"

namespace tepui::nir {

const OpInfo op_infos[op_count] = {
% for op in OPCODES:
<% is_alu = "alu" in op.traits %>\
    {${" | ".join(f"trait::{name}" for name in op.traits if name != "custom") or 0}, ${len(op.sources)},
     Memory::${op.memory}, ${"true" if op.result else "false"}, ${position(op, "offset")}, ${position(op, "value")},
     ${"true" if op.result.endswith("*") else "false"}, ${alu_type(op.result) if is_alu else "{}"},
     {${", ".join(alu_type(name) for name in op.sources) if is_alu else ""}}, "${op.name}", {${immediates(op)}}},
% endfor
};

OpSet ops_with(Traits any_of_traits) {
    OpSet ops;
    for (unsigned number = 0; number < op_count; ++number)
        if (op_infos[number].has(any_of_traits))
            ops.add(Op(number));
    return ops;
}

} // namespace tepui::nir

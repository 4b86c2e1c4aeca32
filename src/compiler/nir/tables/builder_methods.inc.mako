<%!
from opcodes import OPCODES, IMMEDIATES

def immediate(name):
    is_optional = name in ("addend", "maximum", "from_zero", "stream", "variant", "rows")
    return f"{IMMEDIATES[name][1]} {name}" + (" = 0" if is_optional else "")

def parameters(op):
    shape = ["unsigned components", "unsigned bit_size"] if op.result == "any" else []
    return ", ".join(shape + [f"Value {name}" for name in op.sources] +
                     [immediate(name) for name in op.immediates] + ["uint8_t flags = 0"])

def shape(op):
    named = {"any": "components, bit_size", "value": "1, bit_size(value)", "": "0, 0"}
    return named.get(op.result) or ", ".join(op.result.split("x")[::-1])

def immediates(op):
    slots = {IMMEDIATES[name][0]: f"uint32_t({name})" for name in op.immediates}
    return ", ".join(slots.get(slot, "0") for slot in range(3))
%>\
% for op in OPCODES:
% if "alu" in op.traits:
<% names = "abcd"[:len(op.sources)]; converts = op.result.endswith("*") %>\
Value ${op.name}(${", ".join(f"Value {name}" for name in names)}${", unsigned bit_size = 32" if converts else ""}) {
    return ${f"convert(Op::{op.name}, a, bit_size)" if converts else f"alu(Op::{op.name}, {', '.join(names)})"};
}
% elif "custom" not in op.traits:
Value ${op.name}(${parameters(op)}) {
    return intrinsic(Op::${op.name}, ${shape(op)}, {${", ".join(op.sources)}}, {${immediates(op)}}, flags);
}
% endif
% endfor

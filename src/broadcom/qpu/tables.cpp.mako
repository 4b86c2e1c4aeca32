<%!
import isa
from itertools import accumulate

def uses(text):
    return " | ".join("use::" + name for name in text.split()) or "0"

def selector(value):
    return "no_selector" if value is None else value

def row(values):
    return ", ".join(str(value) for value in values)

def starts(keys, count):
    return row(accumulate((keys.count(key) for key in range(count)), initial=0))

def signal_set(text):
    if text is None:
        return "reserved_signals"
    return " | ".join(f"immediate_signal({name[3]})" if name.startswith("imm") else "sig::" + isa.camel(name)
                      for name in text.split()) or "0"

OP_INDEX = {op.name: i for i, op in enumerate(isa.OPS)}
%>\
#include "broadcom/qpu/tables.h"

namespace tepui::qpu {

const OpInfo op_infos[op_count] = {
% for op in isa.OPS:
    {"${op.name}", ${op.sources}, ${str(op.has_dest).lower()}, ${uses(op.uses)}, \
${"Magic::" + isa.camel(op.name) if op.name in isa.SFU_REGISTERS.split() else "std::nullopt"}},
% endfor
};
% for table, count, entries in (("magic", "magic_count", isa.MAGIC), ("signal", "signal_count", isa.SIGNALS)):

const NamedUses ${table}_infos[${count}] = {
% for name, used in entries.items():
    {"${name}", ${uses(used)}},
% endfor
};
% endfor

const FlagWriteInfo flag_write_infos[flag_write_count] = {
% for w in isa.FLAG_WRITES:
    {"${w.mnemonic}", FlagTest::${w.test}, ${row([w.is_update, w.negates_a, w.negates_test]).lower()}},
% endfor
};

const char* const unpack_names[unpack_count] = {${row(f'"{name}"' for name in isa.UNPACKS)}};
% for generation in isa.GENERATIONS:
% for unit, unsorted in (("add", generation.add), ("mul", generation.mul)):
<%
    forms = sorted(unsorted, key=lambda form: OP_INDEX[form.op])
    name = f"{generation.name}_{unit}"
%>
static const Form ${name}_forms[] = {
% for f in forms:
    {Op::${isa.camel(f.op)}, Pack::${isa.camel(f.pack)}, Unpack::${isa.camel(f.unpack_a)}, \
Unpack::${isa.camel(f.unpack_b)}, ${f.opcode}, ${selector(f.select_a)}, ${selector(f.select_b)}, \
SourceOrder::${f.order}, DestCoding::${f.dest}, ${f.select_dest}},
% endfor
};
static const uint16_t ${name}_op_starts[] = {${starts([OP_INDEX[f.op] for f in forms], len(isa.OPS))}};
static const uint16_t ${name}_by_opcode[] = {${row(sorted(range(len(forms)), key=lambda i: forms[i].opcode))}};
static const uint16_t ${name}_opcode_starts[] = {${starts([f.opcode for f in forms], 256)}};
% endfor
<% address_of = {name: address for address, name in generation.magic.items()} %>
const CodingTables ${generation.name}_tables = {
    {
% for name in (generation.name + "_add", generation.name + "_mul"):
        {${name}_forms, ${name}_op_starts, ${name}_by_opcode, ${name}_opcode_starts},
% endfor
    },
    {${row(signal_set(generation.signals.get(code)) for code in range(32))}},
    {${row(address_of.get(name, "no_selector") for name in isa.MAGIC)}},
};
% endfor

} // namespace tepui::qpu

<%
from register_json import read_enums, read_registers

rdna2, rdna3 = inputs[-2:]
enums, registers = read_enums(rdna2), read_registers(rdna2)
%>\
<%def name="declare(some_enums, some_registers)">\
% for name, entries in some_enums.items():
struct ${name} {
    enum : uint32_t { ${", ".join(f"{entry} = {value}" for entry, value in entries.items())} };
};
% endfor

% for register in some_registers:
struct ${register.name} {
    static constexpr uint32_t address = ${hex(register.address)};
% for member in register.members:
    uint32_t ${member.name} : ${member.width};${" // " + member.values if member.values else ""}
% endfor
};
% endfor
</%def>\
// A struct for each register, with its address in words and its fields, and one for each list of a field's values.
// They are RDNA2's. Those that RDNA3 adds or changes are in a namespace of their own.
#pragma once

#include <cstdint>

namespace tepui::amd_device::reg {

${declare(enums, registers)}
namespace rdna3 {

${declare({name: entries for name, entries in read_enums(rdna3).items() if entries != enums.get(name)},
          [register for register in read_registers(rdna3) if register not in registers])}
} // namespace rdna3
} // namespace tepui::amd_device::reg

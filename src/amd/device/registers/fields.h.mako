<% from register_json import read_enums, read_registers %>\
// A struct for each register, with its address in words and its fields, and one for each list of a field's values.
#pragma once

#include <cstdint>

namespace tepui::amd_device::reg {

% for name, entries in read_enums(inputs[-1]).items():
struct ${name} {
    enum : uint32_t { ${", ".join(f"{entry} = {value}" for entry, value in entries.items())} };
};
% endfor

% for register in read_registers(inputs[-1]):
struct ${register.name} {
    static constexpr uint32_t address = ${hex(register.address)};
% for member in register.members:
    uint32_t ${member.name} : ${member.width};${" // " + member.values if member.values else ""}
% endfor
};
% endfor

} // namespace tepui::amd_device::reg

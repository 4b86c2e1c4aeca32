<% from register_json import read_registers %>\
#include "amd/device/registers/registers.h"

namespace tepui::amd_device {

std::span<const RegisterName> register_names() {
    static constexpr RegisterName names[] = {
% for register in read_registers(inputs[-1]):
        {${hex(register.address)}, "${register.name}"},
% endfor
    };
    return names;
}

} // namespace tepui::amd_device

<% from register_json import read_registers %>\
#include "amd/device/registers/registers.h"

namespace tepui::amd_device {

std::span<const RegisterName> register_names(rdna::Generation generation) {
% for number, path in enumerate(inputs[-2:]):
    static constexpr RegisterName names${number}[] = {
% for register in read_registers(path):
        {${hex(register.address)}, "${register.name}"},
% endfor
    };
% endfor
    static constexpr std::span<const RegisterName> names[] = {names0, names1};
    return names[unsigned(generation)];
}

} // namespace tepui::amd_device

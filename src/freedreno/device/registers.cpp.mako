<%! import register_xml %>\
<% description = register_xml.read(inputs, 6) %>\
#include "freedreno/device/registers.h"

namespace tepui::adreno {

std::span<const NamedValue> register_names() {
    static constexpr NamedValue names[] = {
% for number, name in sorted(description.register_names.items()):
        {${hex(number)}, "${name}"},
% endfor
    };
    return names;
}

% for name, values in description.enums.items():
% if values:
std::string reg::name_of(${name} value) {
    static constexpr NamedValue names[] = {
% for value in values:
        {${value}, "${value}"},
% endfor
    };
    return find_name(names, value);
}

% endif
% endfor
} // namespace tepui::adreno

<%! import register_xml %>\
<% description = register_xml.read(inputs, 6) %>\
#include "freedreno/device/registers.h"

namespace tepui::adreno {

// turnip writes some registers of the next generation on this one too, where they do nothing.
std::span<const NamedValue> register_names() {
    static constexpr NamedValue names[] = {
% for number, name in sorted((register_xml.read(inputs, 7).register_names | description.register_names).items()):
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

<%! import register_xml %>\
<% description, later = register_xml.read_both(inputs) %>\
#include "freedreno/device/registers.h"

namespace tepui::adreno {

const Field later_fields[] = {
% for each in later:
    ${each.initializer()},
% endfor
};

<% seventh = register_xml.read(inputs, 7).register_names %>\
// turnip writes some registers of the seventh generation on the sixth too, where they do nothing.
std::span<const NamedValue> register_names(uint32_t generation) {
% for variable, names in (("sixth", seventh | description.register_names), ("seventh", seventh)):
    static constexpr NamedValue ${variable}[] = {
  % for number, name in sorted(names.items()):
        {${hex(number)}, "${name}"},
  % endfor
    };
% endfor
    return generation >= 7 ? std::span<const NamedValue>(seventh) : sixth;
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

<%! import register_xml %>\
<% description, _ = register_xml.read_both(inputs) %>\
// The fields of registers and packets, and the values that they take, under the names that Mesa's drivers use. A field
// of a packet counts words from the one after the header.
#pragma once

#include <string>

#include "freedreno/device/fields.h"

namespace tepui::adreno::reg {

% for name, values in description.enums.items():
enum ${name} : uint32_t {
% for value, number in values.items():
    ${value} = ${hex(number)},
% endfor
};
// The number in hexadecimal, for a value that has no name.
std::string name_of(${name} value);

% endfor
% for each in description.fields.values():
inline constexpr Field ${each.name}${each.initializer()};
% endfor

} // namespace tepui::adreno::reg

<%! import packet_xml %>\
<% enums, records = packet_xml.read(inputs[-1]) %>\
// A struct has the fields of all versions, and those that a version lacks stay zero. Counts that the hardware stores
// less one, addresses and fixed-point numbers hold what they mean.
#pragma once

#include "broadcom/device/packets/layout.h"

namespace tepui::v3d_device::cle {

% for name, values in enums.items():
enum class ${name} : uint8_t {
% for value in values:
    ${value.name} = ${value.number},
% endfor
};
// Null for a value that has no name.
const char* name_of(${name} value);

% endfor
enum class PacketKind : uint8_t {
% for record in records:
% if record.code is not None:
    ${record.name},
% endif
% endfor
};

% for record in records:
struct ${record.name} {
    static const Description description;
% if record.constants:
    enum : uint32_t {
% for name, number in record.constants.items():
        ${name} = ${number},
% endfor
    };
% endif
% for name, member_type in record.members.items():
    ${member_type} ${name}{};
% endfor
};

% endfor
} // namespace tepui::v3d_device::cle

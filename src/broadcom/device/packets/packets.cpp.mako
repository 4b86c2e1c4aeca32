<%!
import packet_xml


def listed(items):
    return "{" + ", ".join(str(item) for item in items) + "}"
%>\
<% enums, records = packet_xml.read(inputs[-1]) %>\
#include "broadcom/device/packets/packets.h"

#include <cstddef>

namespace tepui::v3d_device::cle {

% for name, values in enums.items():
const char* name_of(${name} value) {
    switch (value) {
% for value in values:
    case ${name}::${value.name}: return "${value.title}";
% endfor
    }
    return nullptr;
}

% endfor
% for record in records:
% for version, layout in record.layouts.items():
% if layout.fields:
constexpr Field fields_of_${record.name}_${version}[] = {
% for field in layout.fields:
<% legal = sum(1 << value.number for value in field.values if version in value.versions) %>\
    {"${field.title}", FieldType::${field.kind}, ${field.start}, ${field.bits}, ${field.low_bits}, \
${int(field.minus_one)}, offsetof(${record.name}, ${field.name}), ${hex(legal)}},
% endfor
};
% endif
% endfor
const Description ${record.name}::description = {"${record.title}", ${-1 if record.code is None else record.code}, \
${int("B" in record.lists)}, ${int("R" in record.lists)}, {
% for version in packet_xml.VERSIONS:
<% layout = record.layouts.get(version) %>\
% if layout is None:
    {},
% else:
    {true, ${layout.size}, ${layout.id_mask}, ${layout.id}, \
${f"fields_of_{record.name}_{version}" if layout.fields else "{}"}, \
${listed(layout.unused_bits.to_bytes(layout.size, "little"))}},
% endif
% endfor
}};

% endfor
std::span<const Description* const> packet_descriptions() {
    static constexpr const Description* all[] = {
% for record in records:
% if record.code is not None:
        &${record.name}::description,
% endif
% endfor
    };
    return all;
}

} // namespace tepui::v3d_device::cle

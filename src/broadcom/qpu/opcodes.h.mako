<%! import isa %>\
#pragma once

#include <cstdint>

namespace tepui::qpu {

% for enum, names in (("Op", [op.name for op in isa.OPS]), ("Magic", list(isa.MAGIC)), ("Unpack", isa.UNPACKS), \
                      ("FlagWrite", [write.name for write in isa.FLAG_WRITES])):
enum class ${enum} : uint8_t {
% for name in names:
    ${isa.camel(name)},
% endfor
};
inline constexpr unsigned ${enum.replace("Write", "_write").lower()}_count = ${len(names)};

% endfor
// Bits of Instruction::signals.
namespace sig {
enum : uint16_t {
% for name in isa.SIGNALS:
    ${isa.camel(name)} = 1 << ${loop.index},
% endfor
};
} // namespace sig
inline constexpr unsigned signal_count = ${len(isa.SIGNALS)};

} // namespace tepui::qpu

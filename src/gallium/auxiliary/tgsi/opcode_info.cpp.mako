<%! from opcodes import C_TYPES, OPCODES, TYPES %>\
#include <algorithm>
#include <cmath>

#include "gallium/auxiliary/tgsi/program.h"
#include "util/bits.h"

namespace tepui::tgsi {
namespace {

int64_t truncate_within(double value, int64_t low, int64_t high) {
    return value != value ? 0 : int64_t(std::clamp(value, double(low), double(high)));
}

int64_t truncate_to_signed(double value) {
    return value >= 0x1p63 ? INT64_MAX : value >= -0x1p63 ? int64_t(value) : INT64_MIN;
}

uint64_t truncate_to_unsigned(double value) {
    return value >= 0x1p64 ? UINT64_MAX : value > 0 ? uint64_t(value) : 0;
}

// The chips have no denormals, and piglit expects a result that small to be zero.
float flush(float value) {
    return as_float(as_bits(value) & ((as_bits(value) & 0x7f800000) == 0 ? 0x80000000 : ~0U));
}

% for op in OPCODES:
% if op.formula:
void compute_${op.name}(const uint32_t* const* sources, uint32_t* __restrict result, unsigned lanes) {
    for (unsigned i = 0; i < lanes; ++i) {
<% row = 0 %>\
% for name, letter in zip("abcd", op.sources):
% if TYPES[letter] == "Wide":
        const auto ${name} = std::bit_cast<${C_TYPES[letter]}>(sources[${row}][i] | uint64_t{sources[${row + 1}][i]} << 32);
% else:
        const auto ${name} = std::bit_cast<${C_TYPES[letter]}>(sources[${row}][i]);
% endif
<% row += 2 if TYPES[letter] == "Wide" else 1 %>\
% endfor
% if TYPES[op.result] == "Wide":
        const auto bits = std::bit_cast<uint64_t>(${C_TYPES[op.result]}(${op.formula}));
        result[i] = uint32_t(bits);
        result[lanes + i] = uint32_t(bits >> 32);
% else:
        result[i] = std::bit_cast<uint32_t>(${C_TYPES[op.result]}(${op.formula}));
% endif
    }
}

% endif
% endfor
} // namespace

const OpcodeInfo opcode_infos[opcode_count] = {
% for op in OPCODES:
    {"${op.name}", Kind::${op.kind}, ${len(op.sources)}, Type::${TYPES[op.result]}, {${", ".join("Type::" + TYPES[letter] for letter in op.sources)}}, ${"compute_" + op.name if op.formula else "nullptr"}},
% endfor
};

} // namespace tepui::tgsi

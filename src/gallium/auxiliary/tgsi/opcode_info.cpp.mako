<%! from opcodes import C_TYPES, OPCODES, TYPES %>\
#include <algorithm>
#include <cmath>

#include "gallium/auxiliary/tgsi/program.h"
#include "util/bits.h"

namespace tepui::tgsi {
namespace {

int64_t truncate_within(float value, int64_t low, int64_t high) {
    return value != value ? 0 : int64_t(std::clamp(double(value), double(low), double(high)));
}

// The chips have no denormals, and piglit expects a result that small to be zero.
float flush(float value) {
    return as_float(as_bits(value) & ((as_bits(value) & 0x7f800000) == 0 ? 0x80000000 : ~0U));
}

% for op in OPCODES:
% if op.formula:
void compute_${op.name}(const uint32_t* const* sources, uint32_t* __restrict result, unsigned lanes) {
    for (unsigned i = 0; i < lanes; ++i) {
% for index, letter in enumerate(op.sources):
        const auto ${"abcd"[index]} = std::bit_cast<${C_TYPES[letter]}>(sources[${index}][i]);
% endfor
        result[i] = std::bit_cast<uint32_t>(${C_TYPES[op.result]}(${op.formula}));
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

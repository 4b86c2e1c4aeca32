<%!
from opcodes import OPCODES, fixed_bits

def read(alu_type, index):
    raw, size = f"sources[{index}][i]", fixed_bits(alu_type) or "bits"
    return {"f": f"float_from_bits({raw}, {size})", "i": f"sign_extend({raw}, {size})", "u": raw,
            "b": f"{raw} != 0"}[alu_type[0]]

def write(op):
    fold = op.fold if op.name in ("fneg", "fabs") else f"flush_denormal({op.fold})"
    return f"float_to_bits({fold}, result_bits)" if op.result[0] == "f" else f"uint64_t({op.fold}) & mask"
%>\
#include "compiler/nir/form/evaluate.h"

#include <algorithm>
#include <cmath>

#include "util/bits.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::nir {
namespace {

// A NaN loses to a number, and -0 is below +0, so that both are commutative.
float float_min(float a, float b) {
    return a == b ? as_float(as_bits(a) | as_bits(b)) : a < b || std::isnan(b) ? a : b;
}

float float_max(float a, float b) {
    return a == b ? as_float(as_bits(a) & as_bits(b)) : a > b || std::isnan(b) ? a : b;
}

// As every target does with a 32-bit result. A denormal half is a normal float, and so stays.
float flush_denormal(float value) {
    return std::fabs(value) < 0x1p-126F ? std::copysign(0.0F, value) : value;
}

struct SplitFloat {
    int exponent = 0;
    float mantissa = 0;
};

SplitFloat split_float(float value) {
    SplitFloat parts;
    parts.mantissa = std::frexp(value, &parts.exponent);
    return parts;
}

int64_t float_to_int(float value, unsigned bits) {
    const auto largest = int64_t(low_mask(bits - 1));
    const auto limit = float(uint64_t{1} << (bits - 1));
    return std::isnan(value) ? 0 : value >= limit ? largest : value <= -limit ? -largest - 1 : int64_t(value);
}

uint64_t float_to_uint(float value, unsigned bits) {
    return !(value > 0) ? 0 : value >= 2 * float(uint64_t{1} << (bits - 1)) ? low_mask(bits) : uint64_t(value);
}

} // namespace

float float_from_bits(uint64_t pattern, unsigned bit_size) {
    return bit_size == 16 ? half_to_float(uint16_t(pattern)) : as_float(uint32_t(pattern));
}

uint64_t float_to_bits(float value, unsigned bit_size) {
    return bit_size == 16 ? float_to_half(value) : as_bits(value);
}

void evaluate(Op op, unsigned bits, unsigned result_bits, const uint64_t* const* sources, uint64_t* result,
              unsigned count) {
    const uint64_t mask = low_mask(result_bits);
    switch (op) {
% for op in OPCODES:
% if op.fold:
    case Op::${op.name}:
        for (unsigned i = 0; i < count; ++i) {
%   for index, alu_type in enumerate(op.sources):
            const auto ${"abcd"[index]} = ${read(alu_type, index)};
%   endfor
            result[i] = ${write(op)};
        }
        return;
% endif
% endfor
    default: fail_check("an ALU opcode", "evaluate");
    }
}

} // namespace tepui::nir

## Each opcode's expression is written once. Those that involve floats go into a template over `Real`, the type that
## they are computed in: float for 32 bits, and double for 64 and for 16. A double is wide enough that rounding a sum,
## product, quotient, root or fused multiply-add of halves a second time gives the correctly rounded half.
<%!
from opcodes import OPCODES, fixed_bits

FOLDED = [op for op in OPCODES if op.fold]

def has_floats(op):
    return any(alu_type[0] == "f" for alu_type in (*op.sources, op.result))

def float_size(op):
    """The size that picks Real: that of the float sources, or else that of the result."""
    return next((fixed_bits(alu_type) or "bits" for alu_type in op.sources if alu_type[0] == "f"), "result_bits")

def read(alu_type, index):
    raw, size = f"sources[{index}][i]", fixed_bits(alu_type) or "bits"
    real = "float" if size == 32 else "Real"
    return {"f": f"float_from_bits<{real}>({raw}, {size})", "i": f"sign_extend({raw}, {size})", "u": raw,
            "b": f"{raw} != 0"}[alu_type[0]]

def write(op):
    if op.result[0] != "f":
        return f"uint64_t({op.fold}) & low_mask(result_bits)"
    # These two only change the sign bit, so a denormal or a NaN stays as it is.
    if op.name in ("fneg", "fabs"):
        return f"pattern_of<Real>({op.fold}, result_bits)"
    return f"result_pattern<Real>({op.fold}, result_bits, keeps_denormals)"
%>\
<%def name="case(op)">\
    case Op::${op.name}:
        for (unsigned i = 0; i < count; ++i) {
%   for index, alu_type in enumerate(op.sources):
            const auto ${"abcd"[index]} = ${read(alu_type, index)};
%   endfor
            result[i] = ${write(op)};
        }
        return;
</%def>\
#include "compiler/nir/form/evaluate.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "util/bits.h"
#include "util/error.h"

namespace tepui::nir {
namespace {

// A NaN loses to a number, and -0 is below +0, so that both operations are commutative.
template <typename Real>
Real float_min(Real a, Real b) {
    return a < b || std::isnan(b) || (a == b && std::signbit(a)) ? a : b;
}

template <typename Real>
Real float_max(Real a, Real b) {
    return a > b || std::isnan(b) || (a == b && !std::signbit(a)) ? a : b;
}

// Targets flush 32-bit denormals to zero, unless a shader asks them not to. Those of 16 and 64 bits are kept.
template <typename Real>
Real flush_denormal(Real value) {
    return sizeof(Real) == 4 && std::fabs(value) < 0x1p-126F ? std::copysign(Real(0), value) : value;
}

// A float is not taken through a double, which would change a signalling NaN.
template <typename Real>
uint64_t pattern_of(Real value, unsigned bits) {
    return bits == 32 ? as_bits(float(value)) : float_to_bits(value, bits);
}

// x86 and Arm make NaNs of opposite signs, so all NaNs become one.
template <typename Real>
uint64_t result_pattern(Real value, unsigned bits, bool keeps_denormals) {
    if (std::isnan(value))
        return pattern_of(std::numeric_limits<Real>::quiet_NaN(), bits);
    return bits == 32 && !keeps_denormals ? as_bits(flush_denormal(float(value))) : pattern_of(value, bits);
}

template <typename Real>
struct SplitFloat {
    int exponent = 0;
    Real mantissa = 0;
};

template <typename Real>
SplitFloat<Real> split_float(Real value) {
    SplitFloat<Real> parts;
    parts.mantissa = std::frexp(value, &parts.exponent);
    return parts;
}

uint64_t dot_bytes(uint64_t a, bool a_is_signed, uint64_t b, bool b_is_signed) {
    int64_t sum = 0;
    for (unsigned shift = 0; shift < 32; shift += 8)
        sum += (a_is_signed ? sign_extend(a >> shift, 8) : int64_t(a >> shift & 0xff)) *
               (b_is_signed ? sign_extend(b >> shift, 8) : int64_t(b >> shift & 0xff));
    return uint64_t(sum);
}

// Both saturate, and give 0 for a NaN. In C++ a value out of range would be undefined behaviour.
int64_t float_to_int(double value, unsigned bits) {
    const auto largest = int64_t(low_mask(bits - 1));
    const auto limit = double(uint64_t{1} << (bits - 1));
    return std::isnan(value) ? 0 : value >= limit ? largest : value <= -limit ? -largest - 1 : int64_t(value);
}

uint64_t float_to_uint(double value, unsigned bits) {
    return !(value > 0) ? 0 : value >= 2 * double(uint64_t{1} << (bits - 1)) ? low_mask(bits) : uint64_t(value);
}

// Cuts off the bits that do not fit, and sets the last one if any of them was set. Rounding the result to a half then
// gives what rounding the double itself would (Boldo and Melquiond, "When double rounding is odd").
float round_to_odd(double value) {
    const auto nearest = float(value);
    if (nearest == value || std::isnan(value))
        return nearest;
    return as_float((as_bits(nearest) - (std::fabs(nearest) > std::fabs(value) ? 1 : 0)) | 1);
}

template <typename Real>
void evaluate_in(Op op, unsigned bits, unsigned result_bits, const uint64_t* const* sources, uint64_t* result,
                 unsigned count, bool keeps_denormals) {
    switch (op) {
% for op in filter(has_floats, FOLDED):
${case(op)}\
% endfor
    default: fail_check("an ALU opcode", "evaluate");
    }
}

} // namespace

uint64_t float_to_bits(double value, unsigned bit_size) {
    if (bit_size == 64)
        return std::bit_cast<uint64_t>(value);
    return bit_size == 32 ? as_bits(float(value)) : float_to_half(round_to_odd(value));
}

uint64_t reduction_identity(Op op, unsigned bits) {
    switch (op) {
% for identity in dict.fromkeys(op.identity for op in OPCODES if op.identity):
    ${" ".join(f"case Op::{op.name}:" for op in OPCODES if op.identity == identity)} return ${identity};
% endfor
    default: fail_check("an opcode that can reduce", "reduction_identity");
    }
}

void evaluate(Op op, unsigned bits, unsigned result_bits, const uint64_t* const* sources, uint64_t* result,
              unsigned count, bool keeps_denormals) {
    unsigned float_bits = 32;
    switch (op) {
% for op in FOLDED:
%   if not has_floats(op):
${case(op)}\
%   endif
% endfor
% for size in ("bits", "result_bits"):
    ${" ".join(f"case Op::{op.name}:" for op in FOLDED if has_floats(op) and float_size(op) == size)}
        float_bits = ${size};
        break;
% endfor
    default: break;
    }
    const auto evaluate_floats = float_bits == 32 ? evaluate_in<float> : evaluate_in<double>;
    evaluate_floats(op, bits, result_bits, sources, result, count, keeps_denormals);
}

} // namespace tepui::nir

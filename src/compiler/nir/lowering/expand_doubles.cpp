// Accurate division and roots of doubles, for a chip whose own instructions only estimate them.
//
// The operands are scaled to lie near 1, so that no step overflows or loses bits to a denormal. Each Newton step then
// doubles the number of good bits, and a last one with the exact remainder rounds the result (Markstein, "Computation
// of elementary functions on the IBM RISC System/6000 processor"). Zeros and infinities make those steps give a NaN,
// and then the estimate is already right.
#include <algorithm>
#include <cmath>

#include "compiler/nir/form/arithmetic.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/lowering/lower_floats.h"

namespace tepui::nir {
namespace {

class DoubleExpansion {
public:
    DoubleExpansion(Builder& builder, const OpSet& missing) : b(builder), missing_(missing) {}

    std::optional<Value> expand(const Instr& instr, Value x, Value y) {
        switch (instr.op) {
        case Op::fdiv: return divide(x, y);
        case Op::frcp: return divide(number(1), x);
        case Op::fsqrt:
        case Op::frsq: return root(x, instr.op == Op::frsq);
        case Op::fmod:
        case Op::frem: {
            const Value quotient = missing_.has(Op::fdiv) ? divide(x, y) : b.fdiv(x, y);
            return b.fsub(x, b.fmul(y, b.alu(instr.op == Op::fmod ? Op::ffloor : Op::ftrunc, quotient)));
        }
        case Op::frexp_mantissa: return split(x).mantissa;
        case Op::frexp_exponent: return split(x).exponent;
        default: return instr.op == Op::f2f && instr.bit_size == 16 ? std::optional(to_half(x)) : std::nullopt;
        }
    }

private:
    struct Parts {
        Value mantissa;
        Value exponent;
    };

    Value number(double value) { return b.float_constant(value, 64); }
    // c - x * y, rounded once.
    Value residual(Value x, Value y, Value c) { return b.ffma(b.fneg(x), y, c); }
    Value is_nonzero_number(Value x) {
        const Value magnitude = b.fabs(x);
        return b.flt(number(0), magnitude);
    }

    Parts split(Value x) {
        if (!missing_.has(Op::frexp_mantissa))
            return {b.frexp_mantissa(x), b.frexp_exponent(x)};
        // A denormal is first made a normal number.
        const Value magnitude = b.fabs(x), is_tiny = b.flt(magnitude, number(0x1p-1022));
        const Value normal = b.bcsel(is_tiny, b.fmul(x, number(0x1p54)), x), high = b.unpack_64_high(normal);
        const Value field = b.iand(b.ushr(high, b.u32(20)), b.u32(0x7ff));
        const Value tiny_bias = b.u32(1022 + 54), bias = b.bcsel(is_tiny, tiny_bias, b.u32(1022));
        const Value fraction = b.iand(high, b.u32(0x800fffff)), low = b.unpack_64_low(normal);
        const Value mantissa = b.pack_64(low, b.ior(fraction, b.u32(0x3fe00000)));
        const Value is_finite = b.flt(magnitude, number(INFINITY)), splits = b.iand(is_nonzero_number(x), is_finite);
        const Value exponent = b.isub(field, bias);
        return {b.bcsel(splits, mantissa, x), b.bcsel(splits, exponent, b.u32(0))};
    }

    Value divide(Value x, Value y) {
        const Parts dividend = split(x), divisor = split(y);
        const Value estimate = b.frcp(divisor.mantissa);
        Value reciprocal = estimate;
        for (int step = 0; step < 2; ++step)
            reciprocal = b.ffma(residual(divisor.mantissa, reciprocal, number(1)), reciprocal, reciprocal);
        Value quotient = b.fmul(dividend.mantissa, reciprocal);
        quotient = b.ffma(residual(divisor.mantissa, quotient, dividend.mantissa), reciprocal, quotient);
        const Value special = b.fmul(dividend.mantissa, estimate);
        quotient = b.bcsel(is_nonzero_number(quotient), quotient, special);
        return b.fldexp(quotient, b.isub(dividend.exponent, divisor.exponent));
    }

    // Goldschmidt's iteration improves the root and half its reciprocal together.
    Value root(Value x, bool is_reciprocal) {
        const Value exponent = split(x).exponent, half_exponent = b.ishr(exponent, b.u32(1)), half = number(0.5);
        const Value scaled = b.fldexp(x, b.ineg(b.iadd(half_exponent, half_exponent))), estimate = b.frsq(scaled);
        Value root = b.fmul(scaled, estimate), half_reciprocal = b.fmul(estimate, half);
        const Value error = residual(root, half_reciprocal, half);
        root = b.ffma(root, error, root);
        half_reciprocal = b.ffma(half_reciprocal, error, half_reciprocal);
        if (is_reciprocal) {
            const Value reciprocal = b.fadd(half_reciprocal, half_reciprocal);
            // The product's own rounding error is part of the residual, so that an exact root comes out exactly.
            const Value product = b.fmul(scaled, reciprocal), lost = b.ffma(scaled, reciprocal, b.fneg(product));
            const Value rest = residual(lost, half_reciprocal, residual(product, half_reciprocal, half));
            const Value refined = b.ffma(reciprocal, rest, reciprocal),
                        result = b.fldexp(refined, b.ineg(half_exponent));
            return b.bcsel(is_nonzero_number(root), result, estimate);
        }
        for (int step = 0; step < 2; ++step)
            root = b.ffma(residual(root, root, scaled), half_reciprocal, root);
        const Value special = b.bcsel(b.fge(x, number(0)), x, estimate), result = b.fldexp(root, half_exponent);
        return b.bcsel(is_nonzero_number(root), result, special);
    }

    // Through a float whose last bit says that bits were cut off, so that the second rounding sees no false tie.
    Value to_half(Value x) {
        const Value truncated = narrow_float(b, x, 32, Rounding::TowardsZero);
        const Value magnitude = b.fabs(x), is_inexact = b.flt(b.fabs(b.f2f(truncated, 64)), magnitude);
        return b.f2f(b.ior(truncated, b.b2i(is_inexact)), 16);
    }

    Builder& b;
    const OpSet& missing_;
};

} // namespace

void expand_doubles(Shader& shader, const OpSet& missing) {
    const auto is_missing = [&](const Instr& instr) {
        return missing.has(instr.op) && shader.bit_size(shader.source(instr, 0)) == 64;
    };
    if (!shader.ops.has_any(missing) || std::ranges::none_of(shader.instrs, is_missing))
        return;
    lower_instructions(shader, missing, [&](Builder& b, const Instr& instr, Values sources) -> std::optional<Value> {
        if (b.bit_size(sources[0]) != 64)
            return std::nullopt;
        b.alu_flags = flag::exact;
        const std::optional<Value> result = DoubleExpansion(b, missing).expand(instr, sources[0], sources.back());
        b.alu_flags = 0;
        return result;
    });
}

} // namespace tepui::nir

// 32-bit division for targets that have no instruction for it.
//
// By a constant: a multiplication by its rounded-up reciprocal (Granlund and Montgomery, "Division by Invariant
// Integers using Multiplication"). Otherwise: a float estimate of the reciprocal that errs on the low side, one Newton
// step in integers, and two corrections of the quotient (Rodeheffer, "Software Integer Division"). That takes two
// high products, so a target that has to expand those too estimates the quotient itself in floats, in two steps.
#include <bit>

#include "compiler/nir/optimization/rule_matcher.h"
#include "compiler/nir/optimization/rules.h"

namespace tepui::nir {
namespace {

struct Division {
    Value quotient;
    Value remainder;
};

// For a quotient that is right or too low.
void correct_quotient(Builder& b, Division& result, Value divisor) {
    const Value too_small = b.uge(result.remainder, divisor);
    result.quotient = b.bcsel(too_small, b.iadd(result.quotient, b.u32(1)), result.quotient);
    // The subtraction wraps to a larger value exactly when it is not wanted.
    result.remainder = b.umin(result.remainder, b.isub(result.remainder, divisor));
}

// The scale takes off 8 units in the last place: one for each conversion and product, and four for the reciprocal. So
// an estimate is never too high, and before it is truncated it is low by at most 2^-19 of itself. The first step then
// leaves at most 2^13 + 1 of the quotient, and the second at most 1.
Division divide_in_floats(Builder& b, Value dividend, Value divisor) {
    const Value reciprocal = b.frcp(b.u2f(divisor));
    const Value inverse = b.fmul(reciprocal, b.f32(1 - 0x1p-20F));
    Division result{b.u32(0), dividend};
    for (int step = 0; step < 2; ++step) {
        const Value part = b.f2u(b.fmul(b.u2f(result.remainder), inverse));
        result.quotient = b.iadd(result.quotient, part);
        result.remainder = b.isub(result.remainder, b.imul(part, divisor));
    }
    correct_quotient(b, result, divisor);
    return result;
}

Division divide_unsigned(Builder& b, Value dividend, Value divisor) {
    if (b.shader().form.lowered.has(Op::umul_high))
        return divide_in_floats(b, dividend, divisor);
    // The scale is two floats below 2^32, which leaves room for the errors of the conversion and the reciprocal.
    const Value reciprocal = b.frcp(b.u2f(divisor));
    Value inverse = b.f2u(b.fmul(reciprocal, b.f32(0x1.fffffcp31F)));
    const Value error = b.imul(b.ineg(divisor), inverse);
    inverse = b.iadd(inverse, b.umul_high(inverse, error));

    Division result{b.umul_high(dividend, inverse), {}};
    result.remainder = b.isub(dividend, b.imul(result.quotient, divisor));
    for (int correction = 0; correction < 2; ++correction)
        correct_quotient(b, result, divisor);
    return result;
}

Value unsigned_quotient_by_constant(Builder& b, Value dividend, uint32_t divisor, unsigned dividend_bits) {
    if (std::has_single_bit(divisor))
        return b.ushr(dividend, b.u32(std::countr_zero(divisor)));
    const unsigned divisor_bits = std::bit_width(divisor);
    // Look for the smallest shift at which the error of the rounded-up reciprocal cannot change any quotient. A
    // dividend of few bits may get by with a plain multiplication.
    for (unsigned shift = 0; shift < dividend_bits + divisor_bits && shift < 64; ++shift) {
        const uint64_t multiplier = (uint64_t{1} << shift) / divisor + 1;
        const uint64_t excess = multiplier * divisor - (uint64_t{1} << shift);
        if (shift < dividend_bits || excess << dividend_bits > uint64_t{1} << shift || multiplier >> 32 != 0)
            continue;
        if (std::bit_width(multiplier) + dividend_bits <= 32 && shift < 32)
            return b.ushr(b.imul(dividend, b.u32(uint32_t(multiplier))), b.u32(shift));
        if (shift >= 32)
            return b.ushr(b.umul_high(dividend, b.u32(uint32_t(multiplier))), b.u32(shift - 32));
    }
    // The multiplier has 33 bits; its top one is added by hand, without overflow.
    const auto low_bits = uint32_t((((uint64_t{1} << divisor_bits) - divisor) << 32) / divisor + 1);
    const Value partial = b.umul_high(dividend, b.u32(low_bits));
    const Value half_rest = b.ushr(b.isub(dividend, partial), b.u32(1));
    return b.ushr(b.iadd(half_rest, partial), b.u32(divisor_bits - 1));
}

// How many low bits of a value can be set, going by its own instruction.
unsigned significant_bits(const RuleMatcher& m, Value value) {
    const bool shifted = m.is_op(value, Op::ushr);
    if (!shifted && !m.is_op(value, Op::iand))
        return 32;
    const Value operand = m.source(value, 1);
    if (!m.is_splat(operand))
        return 32;
    return shifted ? 32 - (m.u32(operand) & 31) : std::bit_width(m.u32(operand) | 1);
}

// Turns the division of two magnitudes into the signed result that `op` asks for.
Value apply_signs(Builder& b, Op op, const Division& magnitudes, Value dividend, Value divisor) {
    const Value sign = b.ishr(op == Op::idiv ? b.ixor(dividend, divisor) : dividend, b.u32(31));
    const Value result = b.isub(b.ixor(op == Op::idiv ? magnitudes.quotient : magnitudes.remainder, sign), sign);
    if (op != Op::imod)
        return result;
    const Value signs_differ = b.ilt(b.ixor(result, divisor), b.u32(0));
    const Value wraps = b.iand(signs_differ, b.ine(result, b.u32(0)));
    return b.bcsel(wraps, b.iadd(result, divisor), result);
}

} // namespace

Value expand_division(Builder& b, Op op, Value dividend, Value divisor) {
    if (op == Op::udiv || op == Op::umod) {
        const Division result = divide_unsigned(b, dividend, divisor);
        return op == Op::udiv ? result.quotient : result.remainder;
    }
    const Value magnitude = b.iabs(dividend);
    return apply_signs(b, op, divide_unsigned(b, magnitude, b.iabs(divisor)), dividend, divisor);
}

Value divide_by_constant(Builder& b, Op op, Value dividend, Value divisor) {
    const RuleMatcher m(b);
    const uint32_t constant = m.u32(divisor);
    if (!m.is_splat(divisor) || constant == 0)
        return {};
    const unsigned bits = significant_bits(m, dividend);
    const bool is_signed = op != Op::udiv && op != Op::umod && (bits == 32 || int32_t(constant) < 0);
    const uint32_t size = is_signed && int32_t(constant) < 0 ? 0 - constant : constant;
    if (is_signed && op != Op::imod && int32_t(constant) > 1 && std::has_single_bit(size)) {
        // A negative dividend is raised by size - 1, so that the shift rounds towards zero.
        const unsigned shift = std::countr_zero(size);
        const Value raised =
            b.iadd(dividend, b.ushr(shift == 1 ? dividend : b.ishr(dividend, b.u32(31)), b.u32(32 - shift)));
        return op == Op::idiv ? b.ishr(raised, b.u32(shift)) : b.isub(dividend, b.iand(raised, b.u32(0 - size)));
    }
    const Value magnitude = is_signed ? b.iabs(dividend) : dividend;

    Division result{unsigned_quotient_by_constant(b, magnitude, size, bits), {}};
    result.remainder = b.isub(magnitude, b.imul(result.quotient, b.u32(size)));
    if (is_signed)
        return apply_signs(b, op, result, dividend, divisor);
    return op == Op::udiv || op == Op::idiv ? result.quotient : result.remainder;
}

} // namespace tepui::nir

// The operations that round. Each finds its result to a few more bits than a double has, with a lowest bit that is set
// if anything below it was (a sticky bit), and that is enough to round once and correctly (Goldberg, "What Every
// Computer Scientist Should Know About Floating-Point Arithmetic").
//
// Zeros, infinities and NaNs go through the same code, whose result is then replaced.
#include "compiler/nir/lowering/soft_double.h"

#include "util/bits.h"

namespace tepui::nir {
namespace {

// A product of two such digits suits a 24-bit multiplier, and four of those add up without a carry. The 32-bit floats
// that estimate a quotient or a root are also good for one digit at a time.
constexpr unsigned digit_bits = 14;

} // namespace

Value SoftDouble::apply(Op op, Term x, Term y) {
    const Value first = x.value ? x.value : b.constant(x.literal, b.bit_size(y.value));
    const Value second = y.value ? y.value : b.constant(y.literal, info(op).has(trait::shift) ? 32 : b.bit_size(first));
    return b.alu(op, first, second);
}

Value SoftDouble::pick(Value condition, Term x, Term y) {
    const unsigned bits = x.value ? b.bit_size(x.value) : y.value ? b.bit_size(y.value) : 64;
    const Value first = x.value ? x.value : b.constant(x.literal, bits);
    return b.bcsel(condition, first, y.value ? y.value : b.constant(y.literal, bits));
}

Value SoftDouble::exponent_field(Value x) {
    return apply(Op::iand, apply(Op::ushr, b.unpack_64_high(x), fraction_bits - 32), special_exponent);
}

// A denormal has the exponent 1 and no leading one. Taking all but one from the field leaves just that bit.
SoftDouble::Unpacked SoftDouble::unpack(Value x) {
    const Value exponent = apply(Op::umax, exponent_field(x), 1U);
    const Value field = apply(Op::ishl, apply(Op::isub, exponent, 1U), fraction_bits - 32);
    const Value high = b.isub(b.unpack_64_high(magnitude(x)), field);
    return {exponent, b.pack_64(b.unpack_64_low(x), high)};
}

// With the leading one at bit 52 even for a denormal.
SoftDouble::Unpacked SoftDouble::normalize(Value x) {
    const Unpacked parts = unpack(x);
    const Value distance = apply(Op::isub, fraction_bits, b.ufind_msb(parts.significand));
    return {b.isub(parts.exponent, distance), b.ishl(parts.significand, distance)};
}

// The count must be less than the size.
Value SoftDouble::shift_sticky(Value x, Term count) {
    const unsigned bits = b.bit_size(x);
    const Value kept = apply(Op::ushr, x, count);
    const Value lost = count.value ? b.iand(x, b.inot(b.ishl(b.constant(low_mask(bits), bits), count.value)))
                                   : apply(Op::iand, x, low_mask(unsigned(count.literal)));
    return b.ior(kept, b.u2u(b.b2i(apply(Op::ine, lost, 0U)), bits));
}

// The significand's leading one is its second highest bit, unless the exponent is 1. That one is added to the exponent
// field, and so is a carry out of the rounding.
Value SoftDouble::round_normal(Format format, Value exponent, Value significand) {
    const unsigned extra = format.width - 2 - format.fraction;
    const Value is_odd = apply(Op::iand, apply(Op::ushr, b.u2u(significand, 32), extra), 1U);
    const Value half = b.u2u(apply(Op::iadd, is_odd, low_mask(extra - 1)), format.width);
    const Value rounded = apply(Op::ushr, b.iadd(significand, half), extra);
    const Value field = apply(Op::ishl, b.u2u(apply(Op::isub, exponent, 1U), format.width), format.fraction);
    const Value overflows = apply(Op::ige, exponent, format.special);
    return pick(overflows, uint64_t{format.special} << format.fraction, b.iadd(field, rounded));
}

// The same for any exponent.
Value SoftDouble::round(Format format, Value exponent, Value significand) {
    const Value least = apply(Op::imax, exponent, 1U);
    const Value distance = apply(Op::umin, b.isub(least, exponent), format.width - 1);
    return round_normal(format, least, shift_sticky(significand, distance));
}

// For a significand whose leading one may be a place too high for round().
SoftDouble::Unpacked SoftDouble::drop_carry(Value exponent, Value significand) {
    const Value carries = is_negative(significand);
    return {b.iadd(exponent, b.b2i(carries)), pick(carries, shift_sticky(significand, 1U), significand)};
}

Value SoftDouble::add(Value x, Value y) {
    const Value first_size = magnitude(x);
    const Value swaps = b.ult(first_size, magnitude(y));
    const Value larger = b.bcsel(swaps, y, x), smaller = b.bcsel(swaps, x, y);
    const Value subtracts = is_negative(b.ixor(x, y));
    const Unpacked big = unpack(larger), small = unpack(smaller);

    // The leading one goes to bit 61, which leaves room for a carry.
    const Value distance = apply(Op::umin, b.isub(big.exponent, small.exponent), 63U);
    const Value aligned = shift_sticky(apply(Op::ishl, small.significand, 9U), distance);
    const Value term = pick(subtracts, b.ineg(aligned), aligned);
    const Value sum = b.iadd(apply(Op::ishl, big.significand, 9U), term);
    const Value shift = b.umin(apply(Op::isub, 62U, b.ufind_msb(sum)), big.exponent);
    const Value exponent = apply(Op::iadd, b.isub(big.exponent, shift), 1U);
    const Value size = round_normal({}, exponent, b.ishl(sum, shift));

    const Value nonzero = b.ior(size, sign(larger)), zero = sign(b.iand(x, y));
    const Value finite = pick(apply(Op::ieq, sum, 0U), zero, nonzero);
    const Value special = pick(b.iand(subtracts, is_special(smaller)), quiet_nan, larger);
    return pick(is_special(larger), special, finite);
}

// The top 64 bits of the 106 that a product of significands has, with a sticky bit.
Value SoftDouble::high_product(Value x, Value y) {
    std::array<Value, 4> x_digits, y_digits;
    for (unsigned i = 0; i < 4; ++i) {
        x_digits[i] = apply(Op::iand, b.u2u(apply(Op::ushr, x, i * digit_bits), 32), low_mask(digit_bits));
        y_digits[i] = apply(Op::iand, b.u2u(apply(Op::ushr, y, i * digit_bits), 32), low_mask(digit_bits));
    }
    Value carry = b.u32(0), dropped = carry, product = b.constant(0, 64);
    for (unsigned column = 0; column < 7; ++column) {
        Value sum = carry;
        for (unsigned i = column < 4 ? 0 : column - 3; i <= std::min(column, 3U); ++i)
            sum = b.iadd(b.umul24(x_digits[i], y_digits[column - i]), sum);
        carry = apply(Op::ushr, sum, digit_bits);
        const Value digit = column == 6 ? sum : apply(Op::iand, sum, low_mask(digit_bits));
        if (column < 3)
            dropped = b.ior(dropped, digit);
        else
            product = b.ior(product, apply(Op::ishl, widen(digit), (column - 3) * digit_bits));
    }
    return b.ior(product, widen(apply(Op::umin, dropped, 1U)));
}

// Gives a product or quotient its sign, and deals with the operands that make it zero, infinite or both.
Value SoftDouble::finish_product(Value x, Value y, Value result, Value has_zero, Value has_infinity) {
    const Value x_is_nan = is_nan(x);
    const Value has_nan = b.ior(x_is_nan, is_nan(y));
    const Value is_invalid = b.ior(has_nan, b.iand(has_zero, has_infinity));
    const Value special = pick(is_invalid, quiet_nan, pick(has_zero, 0U, infinity));
    const Value size = pick(b.ior(has_nan, b.ior(has_zero, has_infinity)), special, result);
    return b.ior(size, sign(b.ixor(x, y)));
}

Value SoftDouble::multiply(Value x, Value y) {
    const Unpacked first = normalize(x), second = normalize(y);
    const Value exponent = apply(Op::isub, b.iadd(first.exponent, second.exponent), bias);
    const Unpacked product = drop_carry(exponent, high_product(first.significand, second.significand));
    const Value result = round({}, product.exponent, product.significand);
    const Value x_is_zero = is_zero(x), x_is_special = is_special(x);
    const Value has_zero = b.ior(x_is_zero, is_zero(y));
    return finish_product(x, y, result, has_zero, b.ior(x_is_special, is_special(y)));
}

// Long division. The estimate of each digit is scaled down by more than its error, so it is right or one too low, and
// the remainder stays below twice the divisor. The next digit makes up for that.
Value SoftDouble::divide(Value x, Value y) {
    const Unpacked dividend = normalize(x), divisor = normalize(y);
    const auto estimate = [&](Value significand) { return b.u2f(b.u2u(apply(Op::ushr, significand, 23U), 32)); };
    const Value reciprocal = b.frcp(estimate(divisor.significand));
    const Value factor = b.fmul(reciprocal, b.f32((1U << digit_bits) * (1 - 0x1p-19F)));
    Value remainder = dividend.significand, quotient = b.constant(0, 64);
    for (unsigned step = 0; step < 4; ++step) {
        const Value digit = widen(apply(Op::iand, b.f2u(b.fmul(estimate(remainder), factor)), 0xffffU));
        const Value taken = b.imul(digit, divisor.significand);
        remainder = b.isub(apply(Op::ishl, remainder, digit_bits), taken);
        quotient = b.iadd(apply(Op::ishl, quotient, digit_bits), digit);
    }
    const Value is_low = b.uge(remainder, divisor.significand);
    quotient = b.iadd(quotient, widen(b.b2i(is_low)));
    const Value is_inexact = b.ine(remainder, pick(is_low, divisor.significand, 0U));

    const Value sticky = widen(b.b2i(is_inexact));
    const Value exponent = apply(Op::iadd, b.isub(dividend.exponent, divisor.exponent), bias - 1);
    const Unpacked exact = drop_carry(exponent, b.ior(apply(Op::ishl, quotient, 7U), sticky));
    const Value result = round({}, exact.exponent, exact.significand);
    const Value x_is_zero = is_zero(x), x_is_special = is_special(x);
    const Value has_zero = b.ior(x_is_zero, is_special(y));
    return finish_product(x, y, result, has_zero, b.ior(x_is_special, is_zero(y)));
}

// Newton's method on integers, with a digit more in each step. The remainder is small, so its low 64 bits are all of
// it. In the end the root is the nearest whole number or next to that, and the remainder's sign tells which.
Value SoftDouble::square_root(Value x) {
    const Unpacked parts = normalize(x);
    const Value twice_exponent = apply(Op::iadd, parts.exponent, bias);
    const Value square = b.ishl(parts.significand, apply(Op::iand, twice_exponent, 1U));
    const Value top = b.u2f(b.u2u(apply(Op::ushr, square, 22U), 32));
    const Value inverse = b.frsq(top);
    const Value factor = b.fmul(inverse, b.f32(0x1p10F));
    const Value first = b.fmul(top, inverse);
    Value root = widen(b.f2u(b.fmul(first, b.f32(0x1p11F))));
    const auto remainder_after = [&](unsigned steps) {
        const Value wanted = apply(Op::ishl, square, 2 * steps * digit_bits);
        return b.isub(wanted, b.imul(root, root));
    };
    for (unsigned step = 0; step < 2; ++step) {
        const Value error = b.i2f(b.u2u(apply(Op::ishr, remainder_after(step), 8 + step * digit_bits), 32));
        const Value digit = b.i2i(b.f2i(b.fround_even(b.fmul(error, factor))), 64);
        root = b.iadd(apply(Op::ishl, root, digit_bits), digit);
    }
    const Value remainder = remainder_after(2);
    root = b.isub(root, widen(b.b2i(is_negative(remainder))));
    const Value sticky = widen(b.b2i(apply(Op::ine, remainder, 0U)));
    const Value significand = b.ior(apply(Op::ishl, root, 8U), sticky);
    const Value result = round_normal({}, apply(Op::ushr, twice_exponent, 1U), significand);

    const Value positive = pick(is_special(x), x, result);
    const Value nonzero = pick(is_negative(x), quiet_nan, positive);
    return pick(is_zero(x), x, nonzero);
}

Value SoftDouble::scale(Value x, Value exponent) {
    // This reaches from one end of the range to the other, and keeps the sum from wrapping.
    constexpr uint32_t reach = 4096;
    const Unpacked parts = normalize(x);
    const Value change = apply(Op::imin, apply(Op::imax, exponent, 0 - reach), reach);
    const Value sum = b.iadd(parts.exponent, change);
    const Value size = round({}, sum, apply(Op::ishl, parts.significand, 10U));
    const Value result = b.ior(size, sign(x)), zero = is_zero(x);
    return pick(b.ior(zero, is_special(x)), x, result);
}

} // namespace tepui::nir

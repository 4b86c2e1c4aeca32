// The operations on doubles that only look at or move bits, and the conversions. Apart from the sign, the patterns of
// doubles are in the same order as their values, so integer comparisons and sums do most of the work.
#include "compiler/nir/lowering/soft_double.h"
#include "util/bits.h"

namespace tepui::nir {

Value SoftDouble::compare(Op op, Value x, Value y) {
    // Both zeros become the integer 0.
    const auto ordered = [&](Value value) {
        const Value size = magnitude(value), negative = is_negative(value);
        return pick(negative, b.ineg(size), size);
    };
    const Value x_is_nan = is_nan(x);
    if (op == Op::feq || op == Op::fneu) {
        const Value is_same = b.ieq(x, y), is_number = b.inot(x_is_nan);
        const Value equal = b.iand(is_number, b.ior(is_same, is_zero(b.ior(x, y))));
        return op == Op::feq ? equal : b.inot(equal);
    }
    const Value are_numbers = b.inot(b.ior(x_is_nan, is_nan(y))), first = ordered(x);
    return b.iand(are_numbers, b.alu(op == Op::flt ? Op::ilt : Op::ige, first, ordered(y)));
}

// A NaN loses to a number, and -0 is below +0.
Value SoftDouble::min_or_max(Op op, Value x, Value y) {
    const auto ordered = [&](Value value) { return b.ixor(value, magnitude(apply(Op::ishr, value, 63U))); };
    const Value first = ordered(x), second = ordered(y);
    const Value is_better = b.alu(op == Op::fmin ? Op::ilt : Op::ige, first, second);
    const Value wins = b.iand(is_better, b.inot(is_nan(x)));
    return pick(b.ior(wins, is_nan(y)), x, y);
}

Value SoftDouble::sign_of(Value x) {
    const Value unit = apply(Op::ior, sign(x), one), zero = is_zero(x);
    return pick(b.ior(zero, is_nan(x)), 0U, unit);
}

// Adds to the fraction as much as makes it carry where the result is further from zero, and then clears it.
Value SoftDouble::round_to_whole(Op op, Value x) {
    const Value exponent = exponent_field(x);
    const Value places = apply(Op::imax, apply(Op::isub, bias + fraction_bits, exponent), 0U);
    const Value whole = apply(Op::ishl, b.constant(~uint64_t{0}, 64), places), fraction = b.inot(whole);
    Value addend = b.constant(0, 64), becomes_one = b.boolean(false);
    if (op == Op::fround_even) {
        const Value is_odd = apply(Op::iand, b.ushr(x, places), 1U);
        addend = b.iand(b.iadd(apply(Op::ushr, fraction, 1U), is_odd), fraction);
        becomes_one = apply(Op::ult, std::bit_cast<uint64_t>(0.5), magnitude(x));
    } else if (op != Op::ftrunc) {
        const Value goes_out = op == Op::ffloor ? is_negative(x) : b.inot(is_negative(x));
        addend = pick(goes_out, fraction, 0U);
        becomes_one = b.iand(goes_out, b.inot(is_zero(x)));
    }
    const Value large = b.iand(b.iadd(x, addend), whole), unit = pick(becomes_one, one, 0U);
    const Value small = b.ior(unit, sign(x));
    return pick(apply(Op::ult, exponent, bias), small, large);
}

Value SoftDouble::split(Op op, Value x) {
    const Unpacked parts = normalize(x);
    const Value zero = is_zero(x), stays = b.ior(zero, is_special(x));
    if (op == Op::frexp_exponent)
        return pick(stays, 0U, apply(Op::isub, parts.exponent, bias - 1));
    const Value size = apply(Op::iadd, parts.significand, uint64_t{bias - 2} << fraction_bits);
    return pick(stays, x, b.ior(size, sign(x)));
}

Value SoftDouble::to_integer(Value x, unsigned bits, bool is_signed) {
    const Value exponent = exponent_field(x);
    const Value leading = apply(Op::ior, apply(Op::ishl, x, 63 - fraction_bits), sign_bit);
    const Value top = bits == 64 ? leading : b.unpack_64_high(leading);
    const Value shifted = b.ushr(top, apply(Op::isub, bias + b.bit_size(top) - 1, exponent));
    const Value size = pick(apply(Op::ult, exponent, bias), 0U, shifted), negative = is_negative(x);
    return b.u2u(is_signed ? pick(negative, b.ineg(size), size) : size, bits);
}

// The positive double word * 2^(exponent - bias), which is always exact.
Value SoftDouble::from_word(Value word, Term exponent) {
    const Value leading = b.ufind_msb(word);
    const Value top = b.ishl(word, apply(Op::isub, 31U, leading));
    const Value field = apply(Op::ishl, apply(Op::isub, apply(Op::iadd, leading, exponent), 1U), fraction_bits - 32);
    const Value high = b.iadd(field, apply(Op::ushr, top, 63 - fraction_bits));
    const Value low = apply(Op::ishl, top, fraction_bits - 31);
    return b.pack_64(low, pick(apply(Op::ieq, word, 0U), 0U, high));
}

Value SoftDouble::from_integer(Value x, bool is_signed) {
    const Value number = b.convert(is_signed ? Op::i2i : Op::u2u, x, std::max(b.bit_size(x), 32U));
    const Value size = is_signed ? b.iabs(number) : number;
    Value result;
    if (b.bit_size(size) == 32) {
        result = from_word(size, bias);
    } else {
        const Value leading = b.ufind_msb(size);
        const Value significand = shift_sticky(b.ishl(size, apply(Op::isub, 63U, leading)), 1U);
        const Value rounded = round_normal({}, apply(Op::iadd, leading, bias), significand);
        result = pick(apply(Op::ieq, size, 0U), 0U, rounded);
    }
    return is_signed ? b.ior(result, sign(b.i2i(number, 64))) : result;
}

Value SoftDouble::to_float(Value x, unsigned bits) {
    const Format format = bits == 32 ? Format{32, 23, 255} : Format{32, 10, 31};
    const Unpacked parts = unpack(x);
    const Value exponent = apply(Op::isub, parts.exponent, bias - format.special / 2);
    Value size = round(format, exponent, b.u2u(shift_sticky(parts.significand, fraction_bits - 30), 32));
    // A denormal stays unless the shader forbids it, since a chip's comparison may tell a loaded one from zero.
    if (bits == 32 && (b.shader().interface.float_controls.flushes_denormals & 32) != 0)
        size = pick(apply(Op::ult, size, 1U << format.fraction), 0U, size);
    size = pick(is_nan(x), (2 * format.special + 1) << (format.fraction - 1), size);
    return b.u2u(b.ior(size, apply(Op::ushr, b.unpack_64_high(sign(x)), 32 - bits)), bits);
}

Value SoftDouble::from_float(Value x) {
    constexpr uint32_t float_fraction = 23, float_bias = 127, float_special = 255;
    const Value word = b.f2f(x, 32), size = apply(Op::iand, word, low_mask(31));
    const Value exponent = apply(Op::umax, apply(Op::ushr, size, float_fraction), 1U);
    const Value significand = b.isub(size, apply(Op::ishl, apply(Op::isub, exponent, 1U), float_fraction));
    const Value finite = from_word(significand, apply(Op::iadd, exponent, bias - float_bias - float_fraction));
    // An infinity or a NaN keeps its fraction.
    const Value field = pick(apply(Op::ieq, exponent, float_special), infinity, 0U);
    const Value result = b.ior(finite, field);
    return b.ior(result, sign(b.i2i(word, 64)));
}

} // namespace tepui::nir

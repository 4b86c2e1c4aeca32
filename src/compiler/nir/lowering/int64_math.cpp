#include "compiler/nir/lowering/int64_math.h"

namespace tepui::nir {

Halves Int64Math::select(Value condition, Halves x, Halves y) {
    return {b.bcsel(condition, x.low, y.low), b.bcsel(condition, x.high, y.high)};
}

Halves Int64Math::add(Halves x, Halves y) {
    const Value carry = b.uadd_carry(x.low, y.low);
    return {b.iadd(x.low, y.low), b.iadd(b.iadd(x.high, y.high), carry)};
}

Halves Int64Math::subtract(Halves x, Halves y) {
    const Value borrow = b.usub_borrow(x.low, y.low);
    return {b.isub(x.low, y.low), b.isub(b.isub(x.high, y.high), borrow)};
}

Halves Int64Math::negate_if(Value condition, Halves x) {
    return select(condition, subtract(constant(0), x), x);
}

Halves Int64Math::wide_product(Value x, Value y) {
    return {b.imul(x, y), b.umul_high(x, y)};
}

// The upper 64 bits of the 128-bit product. A negative operand, read as unsigned, is 2^64 too large, which adds the
// other operand to them.
Halves Int64Math::multiply_high(Halves x, Halves y, bool is_signed) {
    const Value zero = b.u32(0), lowest = b.umul_high(x.low, y.low);
    const Halves first = add(wide_product(x.high, y.low), {lowest, zero});
    const Halves second = add(wide_product(x.low, y.high), {first.low, zero});
    Halves high = add(add(wide_product(x.high, y.high), {first.high, zero}), {second.high, zero});
    if (is_signed) {
        high = subtract(high, select(is_negative(x), y, {zero, zero}));
        high = subtract(high, select(is_negative(y), x, {zero, zero}));
    }
    return high;
}

Halves Int64Math::shift(Op op, Halves x, Value count) {
    const Value one = b.u32(1), zero = b.u32(0);
    const Value is_long = b.ine(b.iand(count, b.u32(32)), zero);
    count = b.iand(count, b.u32(31));
    // The bits that cross over move by 32 - count, in two steps so that a count of 0 moves them all out.
    const Value rest = b.ixor(count, b.u32(31));
    if (op == Op::ishl) {
        const Value low = b.ishl(x.low, count), crossing = b.ushr(b.ushr(x.low, one), rest);
        return select(is_long, {zero, low}, {low, b.ior(b.ishl(x.high, count), crossing)});
    }
    const Value high = b.alu(op, x.high, count), crossing = b.ishl(b.ishl(x.high, one), rest);
    const Value fill = op == Op::ishr ? b.ishr(x.high, b.u32(31)) : zero;
    return select(is_long, {high, fill}, {b.ior(b.ushr(x.low, count), crossing), high});
}

Value Int64Math::less(Op op, Halves x, Halves y) {
    const Value by_high = b.alu(op, x.high, y.high), by_low = b.ult(x.low, y.low);
    return b.ior(by_high, b.iand(b.ieq(x.high, y.high), by_low));
}

// A 32-bit division if both fit, as indices do. Otherwise long division, one bit in each iteration of a loop.
Int64Math::Division Int64Math::divide(Halves x, Halves y) {
    const Value zero = b.u32(0), one = b.u32(1);
    b.begin_if(b.ieq(b.ior(x.high, y.high), zero));
    b.begin_else(std::array{b.udiv(x.low, y.low), zero, b.umod(x.low, y.low), zero});

    // The dividend leaves `bits` at the top as the quotient enters at the bottom.
    const Values phis = b.begin_loop(std::array{x.low, x.high, zero, zero, zero}, Hint::Keep);
    Halves bits{phis[0], phis[1]}, remainder{phis[2], phis[3]};
    const Value step = phis[4];
    b.break_if(b.uge(step, b.u32(64)), std::array{bits.low, bits.high, remainder.low, remainder.high});
    const Value overflows = is_negative(remainder);
    remainder = shift(Op::ishl, remainder, one);
    remainder.low = b.ior(remainder.low, b.ushr(bits.high, b.u32(31)));
    const Value fits = b.ior(overflows, b.inot(less(Op::ult, remainder, y)));
    remainder = select(fits, subtract(remainder, y), remainder);
    bits = shift(Op::ishl, bits, one);
    bits.low = b.ior(bits.low, b.b2i(fits));
    const Values exit = b.end_loop(std::array{bits.low, bits.high, remainder.low, remainder.high, b.iadd(step, one)});

    const std::array long_result =
        exit.empty() ? std::array{zero, zero, zero, zero} : std::array{exit[0], exit[1], exit[2], exit[3]};
    const Values result = b.end_if(long_result);
    return {{result[0], result[1]}, {result[2], result[3]}};
}

Halves Int64Math::divide_signed(Op op, Halves x, Halves y) {
    const Halves dividend = negate_if(is_negative(x), x), divisor = negate_if(is_negative(y), y);
    const Division division = divide(dividend, divisor);
    const Value signs_differ = b.ilt(b.ixor(x.high, y.high), b.u32(0));
    if (op == Op::idiv)
        return negate_if(signs_differ, division.quotient);
    const Halves remainder = negate_if(is_negative(x), division.remainder);
    if (op == Op::irem)
        return remainder;
    const Value wraps = b.iand(signs_differ, compare_or_count(Op::ine, remainder, constant(0)));
    return select(wraps, add(remainder, y), remainder);
}

Halves Int64Math::arithmetic(Op op, Halves x, Halves y) {
    switch (op) {
    case Op::inot:
    case Op::iand:
    case Op::ior:
    case Op::ixor: return {b.alu(op, x.low, y.low), b.alu(op, x.high, y.high)};
    case Op::iadd: return add(x, y);
    case Op::isub: return subtract(x, y);
    case Op::ineg: return subtract(constant(0), x);
    case Op::iabs: return negate_if(is_negative(x), x);
    case Op::isign: {
        const Value sign = b.ishr(x.high, b.u32(31));
        return {b.ior(sign, b.b2i(compare_or_count(Op::ine, x, constant(0)))), sign};
    }
    case Op::imul: {
        const Halves low = wide_product(x.low, y.low);
        const Value crossed = b.iadd(low.high, b.imul(x.low, y.high));
        return {low.low, b.iadd(crossed, b.imul(x.high, y.low))};
    }
    case Op::umul_high:
    case Op::imul_high: return multiply_high(x, y, op == Op::imul_high);
    case Op::uadd_carry: return {b.b2i(less(Op::ult, add(x, y), x)), b.u32(0)};
    case Op::usub_borrow: return {b.b2i(less(Op::ult, x, y)), b.u32(0)};
    case Op::ishl:
    case Op::ishr:
    case Op::ushr: return shift(op, x, y.low);
    case Op::imin: return select(less(Op::ilt, x, y), x, y);
    case Op::imax: return select(less(Op::ilt, x, y), y, x);
    case Op::umin: return select(less(Op::ult, x, y), x, y);
    case Op::umax: return select(less(Op::ult, x, y), y, x);
    case Op::udiv: return divide(x, y).quotient;
    case Op::umod: return divide(x, y).remainder;
    default: TEPUI_CHECK(op == Op::idiv || op == Op::irem || op == Op::imod); return divide_signed(op, x, y);
    }
}

Value Int64Math::compare_or_count(Op op, Halves x, Halves y) {
    const bool counts = op == Op::bit_count || op == Op::find_lsb || op == Op::ufind_msb;
    const bool by_halves = counts || op == Op::ieq || op == Op::ine;
    const Halves each = by_halves ? Halves{b.alu(op, x.low, y.low), b.alu(op, x.high, y.high)} : x;
    switch (op) {
    case Op::ieq: return b.iand(each.low, each.high);
    case Op::ine: return b.ior(each.low, each.high);
    case Op::bit_count: return b.iadd(each.low, each.high);
    case Op::find_lsb: return b.umin(each.low, b.ior(each.high, b.u32(32))); // -1 stays -1
    case Op::ufind_msb: return b.imax(each.low, b.ior(each.high, b.u32(32)));
    case Op::ifind_msb: {
        const Value sign = b.ishr(x.high, b.u32(31));
        return compare_or_count(Op::ufind_msb, arithmetic(Op::ixor, x, {sign, sign}), {});
    }
    case Op::ilt:
    case Op::ult: return less(op, x, y);
    default: TEPUI_CHECK(op == Op::ige || op == Op::uge); return b.inot(less(op == Op::ige ? Op::ilt : Op::ult, x, y));
    }
}

// Converts the top 32 significant bits. The lowest of them is set if any dropped bit was (a sticky bit), so they round
// as the whole number would.
Value Int64Math::to_float(Halves x, bool is_signed) {
    const Halves magnitude = is_signed ? negate_if(is_negative(x), x) : x;
    const Value dropped = b.iadd(b.ufind_msb(magnitude.high), b.u32(1));
    const Halves top = shift(Op::ushr, magnitude, dropped);
    const Value is_inexact = b.ine(shift(Op::ishl, top, dropped).low, magnitude.low);
    const Value scale = b.ishl(b.iadd(dropped, b.u32(127)), b.u32(23));
    const Value result = b.fmul(b.u2f(b.ior(top.low, b.b2i(is_inexact))), scale);
    if (!is_signed)
        return result;
    const Value negative = is_negative(x);
    return b.bcsel(negative, b.fneg(result), result);
}

Halves Int64Math::from_float(Value x, bool is_signed) {
    const Value magnitude = is_signed ? b.fabs(x) : x;
    const auto number = [&](double value) { return b.float_constant(value, b.bit_size(x)); };
    const Value high = b.ftrunc(b.fmul(magnitude, number(0x1p-32)));
    const Halves result{b.f2u(b.fsub(magnitude, b.fmul(high, number(0x1p32)))), b.f2u(high)};
    return is_signed ? negate_if(b.flt(x, number(0)), result) : result;
}

} // namespace tepui::nir

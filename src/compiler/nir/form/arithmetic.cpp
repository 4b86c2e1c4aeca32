#include "compiler/nir/form/arithmetic.h"

#include <cmath>
#include <utility>

#include "util/bits.h"

namespace tepui::nir {
namespace {

// Whether x, which lies between `truncated` and the next float away from zero, rounds to that next one.
Value is_nearer_to_next(Builder& b, Value x, Value truncated) {
    const unsigned wide = b.bit_size(x), narrow = b.bit_size(truncated);
    const Value one = b.constant(1, narrow);
    const auto magnitude = [&](Value value) { return b.fabs(b.f2f(value, wide)); };
    const Value below = magnitude(truncated), above = magnitude(b.iadd(truncated, one));
    // Infinity counts as one more step past the largest float.
    const Value last_step = b.fsub(below, magnitude(b.isub(truncated, one)));
    const Value overflows = b.feq(above, b.float_constant(INFINITY, wide));
    const Value step = b.bcsel(overflows, last_step, b.fsub(above, below));
    const Value middle = b.fadd(below, b.fmul(step, b.float_constant(0.5, wide))), given = b.fabs(x);
    const Value is_odd = b.ieq(b.iand(truncated, one), one);
    const Value wins_tie = b.iand(b.feq(given, middle), is_odd);
    return b.ior(b.flt(middle, given), wins_tie);
}

} // namespace

Value saturating(Builder& b, Op op, Value x, Value y, bool is_signed) {
    if (!is_signed)
        return op == Op::iadd ? b.iadd(b.umin(x, b.inot(y)), y) : b.isub(b.umax(x, y), y);
    const unsigned bits = b.bit_size(x);
    const Value zero = b.constant(0, bits), largest = b.constant(low_mask(bits - 1), bits);
    const Value result = b.alu(op, x, y);
    // Without overflow, the result is below x just if a negative number was added or a positive one subtracted.
    const Value should_fall = op == Op::iadd ? b.ilt(y, zero) : b.ilt(zero, y);
    const Value overflows = b.ixor(should_fall, b.ilt(result, x));
    const Value limit = b.bcsel(should_fall, b.inot(largest), largest);
    return b.bcsel(overflows, limit, result);
}

Value average(Builder& b, Value x, Value y, bool is_signed, bool rounds_up) {
    const Value differing = b.ixor(x, y), half = b.alu(is_signed ? Op::ishr : Op::ushr, differing, b.u32(1));
    return rounds_up ? b.isub(b.ior(x, y), half) : b.iadd(b.iand(x, y), half);
}

Value absolute_difference(Builder& b, Value x, Value y, bool is_signed) {
    const Value larger = b.alu(is_signed ? Op::imax : Op::umax, x, y);
    return b.isub(larger, b.alu(is_signed ? Op::imin : Op::umin, x, y));
}

// f2f gives one of the two neighbours. A float's bits count its magnitude, so the other is one step away as an integer.
Value narrow_float(Builder& b, Value x, unsigned bit_size, Rounding rounding) {
    const uint8_t outer_flags = std::exchange(b.alu_flags, flag::exact);
    const unsigned wide = b.bit_size(x);
    const Value neighbour = b.f2f(x, bit_size), magnitude = b.fabs(x);
    const Value grew = b.flt(magnitude, b.fabs(b.f2f(neighbour, wide)));
    Value result = b.isub(neighbour, b.b2i(grew, bit_size));
    if (rounding != Rounding::TowardsZero) {
        const Value truncated = b.f2f(result, wide);
        const Value moves_away = rounding == Rounding::NearestEven ? is_nearer_to_next(b, x, result)
                                 : rounding == Rounding::Up        ? b.flt(truncated, x)
                                                                   : b.flt(x, truncated);
        const Value is_inexact = b.flt(b.fabs(truncated), magnitude);
        result = b.iadd(result, b.b2i(b.iand(moves_away, is_inexact), bit_size));
    }
    b.alu_flags = outer_flags;
    return result;
}

} // namespace tepui::nir

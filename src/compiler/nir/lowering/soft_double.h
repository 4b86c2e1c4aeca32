// IEEE 754 arithmetic on doubles, built from operations on their 64-bit patterns. Results are rounded to nearest even,
// and denormals are kept. The code has no branches, so it costs no divergence and may be hoisted like any other.
#pragma once

#include "compiler/nir/form/builder.h"

namespace tepui::nir {

class SoftDouble {
public:
    explicit SoftDouble(Builder& builder) : b(builder) {}

    // soft_double.cpp
    Value negate(Value x) { return apply(Op::ixor, x, sign_bit); }
    Value magnitude(Value x) { return apply(Op::iand, x, ~sign_bit); }
    Value add(Value x, Value y);
    Value multiply(Value x, Value y);
    Value divide(Value x, Value y);
    Value square_root(Value x);
    Value scale(Value x, Value exponent);

    // soft_double_exact.cpp: what needs no rounding, and conversions. `op` says which of a kind.
    Value compare(Op op, Value x, Value y);
    Value min_or_max(Op op, Value x, Value y);
    Value sign_of(Value x);
    Value round_to_whole(Op op, Value x);
    Value split(Op op, Value x);
    Value to_integer(Value x, unsigned bits, bool is_signed);
    Value from_integer(Value x, bool is_signed);
    Value to_float(Value x, unsigned bits);
    Value from_float(Value x);

private:
    static constexpr unsigned fraction_bits = 52;
    static constexpr uint32_t bias = 1023;
    static constexpr uint32_t special_exponent = 2047; // of infinities and NaNs
    static constexpr uint64_t sign_bit = uint64_t{1} << 63;
    static constexpr uint64_t one = uint64_t{bias} << fraction_bits;
    static constexpr uint64_t infinity = uint64_t{special_exponent} << fraction_bits;
    static constexpr uint64_t quiet_nan = infinity | uint64_t{1} << (fraction_bits - 1);

    // An operand that may be a literal, which then takes the size of the other one.
    struct Term {
        Term(Value given) : value(given) {}
        Term(uint64_t given) : literal(given) {}

        Value value;
        uint64_t literal = 0;
    };

    // The magnitude significand * 2^(exponent - bias - 52). The exponent has 32 bits and a sign.
    struct Unpacked {
        Value exponent;
        Value significand;
    };

    // A format to round to. The significand on its way has `width` bits.
    struct Format {
        unsigned width = 64;
        unsigned fraction = fraction_bits;
        uint32_t special = special_exponent;
    };

    Value apply(Op op, Term x, Term y);
    Value pick(Value condition, Term x, Term y);
    Value widen(Value word) { return b.u2u(word, 64); }
    Value sign(Value x) { return apply(Op::iand, x, sign_bit); }
    Value is_negative(Value x) { return apply(Op::ilt, b.unpack_64_high(x), 0U); }
    Value exponent_field(Value x);
    Value is_zero(Value x) { return apply(Op::ieq, magnitude(x), 0U); }
    Value is_special(Value x) { return apply(Op::ieq, exponent_field(x), special_exponent); }
    Value is_nan(Value x) { return apply(Op::ult, infinity, magnitude(x)); }

    Unpacked unpack(Value x);
    Unpacked normalize(Value x);
    Value shift_sticky(Value x, Term count);
    Value round_normal(Format format, Value exponent, Value significand);
    Value round(Format format, Value exponent, Value significand);
    Unpacked drop_carry(Value exponent, Value significand);
    Value high_product(Value x, Value y);
    Value finish_product(Value x, Value y, Value result, Value has_zero, Value has_infinity);
    Value from_word(Value word, Term exponent);

    Builder& b;
};

} // namespace tepui::nir

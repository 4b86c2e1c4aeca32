// 64-bit integer arithmetic on pairs of 32-bit scalars.
#pragma once

#include "compiler/nir/form/builder.h"

namespace tepui::nir {

struct Halves {
    Value low;
    Value high;
};

class Int64Math {
public:
    explicit Int64Math(Builder& builder) : b(builder) {}

    Halves constant(uint64_t bits) { return {b.u32(uint32_t(bits)), b.u32(uint32_t(bits >> 32))}; }
    Halves select(Value condition, Halves x, Halves y);
    Halves add(Halves x, Halves y);
    // An operation from 64 bits to 64 bits. `y` is absent for one source, and a shift's count is y.low.
    Halves arithmetic(Op op, Halves x, Halves y = {});
    // An operation from 64 bits to a boolean or to a 32-bit count.
    Value compare_or_count(Op op, Halves x, Halves y);
    Value to_float(Halves x, bool is_signed);
    Halves from_float(Value x, bool is_signed);

private:
    struct Division {
        Halves quotient;
        Halves remainder;
    };

    Value is_negative(Halves x) { return b.ilt(x.high, b.u32(0)); }
    Halves negate_if(Value condition, Halves x);
    Halves subtract(Halves x, Halves y);
    Halves wide_product(Value x, Value y);
    Halves multiply_high(Halves x, Halves y, bool is_signed);
    Halves shift(Op op, Halves x, Value count);
    Value less(Op op, Halves x, Halves y);
    Division divide(Halves x, Halves y);
    Halves divide_signed(Op op, Halves x, Halves y);

    Builder& b;
};

} // namespace tepui::nir

// The algebraic rules and expansions that the builder applies. Most are generated from algebraic_rules.py.
#pragma once

#include "compiler/nir/form/builder.h"

namespace tepui::nir {

// Each takes an ALU operation whose sources have equal component counts, builds something equal to it, and returns
// that, or an absent value if it has nothing to offer.

// Something cheaper or more canonical.
Value apply_rules(Builder& b, Op op, const Value* sources, unsigned result_bits);
// The same operation in terms of others, for an opcode in Form::lowered.
Value apply_expansions(Builder& b, Op op, const Value* sources, unsigned result_bits);

// Expansions that are too long for the table.
Value expand_division(Builder& b, Op op, Value dividend, Value divisor);
Value expand_umul_high(Builder& b, Value x, Value y);
Value expand_bit_count(Builder& b, Value x);
Value expand_bit_reverse(Builder& b, Value x);
Value expand_ldexp(Builder& b, Value x, Value exponent);
// Absent unless every component of the divisor is the same 32-bit constant.
Value divide_by_constant(Builder& b, Op op, Value dividend, Value divisor);

} // namespace tepui::nir

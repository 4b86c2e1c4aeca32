// What the generated rules call to look at values. A test of a vector holds only if it holds for every component.
#pragma once

#include "compiler/nir/form/builder.h"

namespace tepui::nir {

class RuleMatcher {
public:
    explicit RuleMatcher(Builder& b) : builder(b), shader_(b.shader()) {}

    bool is_op(Value value, Op op) const { return shader_.def(value).op == op; }
    bool is_inexact_op(Value value, Op op) const {
        return is_op(value, op) && !shader_.def(value).has_flag(flag::exact);
    }
    // Source `i` of the ALU operation behind `value`, for the components that `value` reads.
    Value source(Value value, unsigned i) const;
    unsigned bits(Value value) const { return shader_.bit_size(value); }

    bool is_constant(Value value) const {
        return is_op(value, Op::constant) || (is_op(value, Op::vec) && is_constant_vec(value));
    }
    bool is_int(Value value, int64_t number) const { return is_constant(value) && equals_int(value, number); }
    bool is_float(Value value, double number, bool ignore_zero_sign) const {
        return is_constant(value) && equals_float(value, number, ignore_zero_sign);
    }

    // For constants.
    uint32_t u32(Value value) const; // the first component
    bool is_splat(Value value) const;
    bool is_power_of_two(Value value) const;
    bool is_positive(Value value) const;
    bool is_between(Value value, uint64_t low, uint64_t high) const;
    bool covers(Value value, uint64_t mask) const;
    // Far enough from the ends of the float range that a product of two is neither zero nor infinite.
    bool is_moderate(Value value) const;
    // The sum of two shift counts, or more than any size if they are not plain ones.
    unsigned shift_sum(Value first, Value second) const;

    // What the last few operations tell about a float.
    bool is_not_negative(Value value) const { return range_of(value) != FloatRange::Any; }
    bool is_in_unit_range(Value value) const { return range_of(value) == FloatRange::Unit; }
    bool is_whole(Value value) const;

    bool may_be_inexact() const { return (builder.alu_flags & flag::exact) == 0; }
    bool has(Op op) const { return !shader_.form.lowered.has(op); }

    Value build(Op op, std::array<Value, 4> sources, unsigned result_bits) const;

    Builder& builder;

private:
    enum class FloatRange : uint8_t { Any, NotNegative, Unit };

    FloatRange range_of(Value value, unsigned depth = 0) const;
    bool is_constant_vec(Value value) const;
    bool equals_int(Value value, int64_t number) const;
    bool equals_float(Value value, double number, bool ignore_zero_sign) const;

    const Shader& shader_;
};

} // namespace tepui::nir

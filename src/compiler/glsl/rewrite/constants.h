// GLSL's constant expressions, with each operation rounded to its type. glslang keeps doubles throughout, so that for
// it 0.1 + 0.2 is not 0.3, and int(degrees(3.1415926535)) is 179.
//
// A function here returns nothing if the result is undefined, or the operands are wrong or have Scalar::Other.
#pragma once

#include <span>

#include "compiler/glsl/rewrite/types.h"

namespace tepui::glsl {

// How glslang's value of the same expression relates to ours.
enum class Agreement : uint8_t {
    Same,
    OnceRounded, // good enough as a result, but not as an operand
    None,
};

struct Constant {
    Type type;
    std::vector<double> scalars; // in order, matrices by column
    Agreement agreement = Agreement::Same;

    // A scalar stands for a vector of copies.
    double operator[](size_t index) const { return scalars[scalars.size() == 1 ? 0 : index]; }
};

using Folded = std::optional<Constant>;

Folded fold_literal(std::string_view text);
Folded fold_unary(std::string_view op, const Constant& operand);
Folded fold_binary(std::string_view op, Constant left, Constant right);
// Converts the scalars of a scalar, vector or matrix.
Folded fold_conversion(Constant value, Scalar to);
// `type` is a scalar, vector or matrix type.
Folded fold_constructor(const Type& type, std::span<const Constant> arguments);
// Before GLSL 1.30, abs(-1) and its kin are floats.
Folded fold_built_in(std::string_view name, std::vector<Constant> arguments, bool has_integer_overloads);
// Those on the bits of integers and floats, and those that pack.
Folded fold_bit_function(std::string_view name, std::span<const Constant> arguments);
// Whether some version of glslang takes a call of this function for no constant expression.
bool is_left_unfolded(std::string_view name);

// The nearest value of the type; integers wrap.
double round_to(Scalar scalar, double value);
// A scalar, vector or matrix as an expression that glslang reads exactly.
std::string constant_text(const Constant& value);

} // namespace tepui::glsl

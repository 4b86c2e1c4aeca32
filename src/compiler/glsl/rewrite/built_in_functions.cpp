// Folds calls of built-in functions in constant expressions. Each is computed in double precision and rounded once.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "compiler/glsl/rewrite/constants.h"

namespace tepui::glsl {
namespace {

enum class Overloads : uint8_t { Floats, Numbers, Comparison };

struct ComponentFunction {
    std::string_view name;
    size_t arguments;
    double (*compute)(const double* x);
    Overloads overloads = Overloads::Floats;
};

double smooth_step(const double* x) {
    const double t = std::clamp((x[2] - x[0]) / (x[1] - x[0]), 0.0, 1.0);
    return t * t * (3 - 2 * t);
}

using X = const double*;
constexpr ComponentFunction component_functions[] = {
    {"radians", 1, [](X x) { return x[0] * std::numbers::pi / 180; }},
    {"degrees", 1, [](X x) { return x[0] * 180 / std::numbers::pi; }},
    {"sin", 1, [](X x) { return std::sin(x[0]); }},
    {"cos", 1, [](X x) { return std::cos(x[0]); }},
    {"tan", 1, [](X x) { return std::tan(x[0]); }},
    {"asin", 1, [](X x) { return std::asin(x[0]); }},
    {"acos", 1, [](X x) { return std::acos(x[0]); }},
    {"atan", 1, [](X x) { return std::atan(x[0]); }},
    {"atan", 2, [](X x) { return std::atan2(x[0], x[1]); }},
    {"sinh", 1, [](X x) { return std::sinh(x[0]); }},
    {"cosh", 1, [](X x) { return std::cosh(x[0]); }},
    {"tanh", 1, [](X x) { return std::tanh(x[0]); }},
    {"asinh", 1, [](X x) { return std::asinh(x[0]); }},
    {"acosh", 1, [](X x) { return std::acosh(x[0]); }},
    {"atanh", 1, [](X x) { return std::atanh(x[0]); }},
    {"pow", 2, [](X x) { return std::pow(x[0], x[1]); }},
    {"exp", 1, [](X x) { return std::exp(x[0]); }},
    {"log", 1, [](X x) { return std::log(x[0]); }},
    {"exp2", 1, [](X x) { return std::exp2(x[0]); }},
    {"log2", 1, [](X x) { return std::log2(x[0]); }},
    {"sqrt", 1, [](X x) { return std::sqrt(x[0]); }},
    {"inversesqrt", 1, [](X x) { return 1 / std::sqrt(x[0]); }},
    {"floor", 1, [](X x) { return std::floor(x[0]); }},
    {"ceil", 1, [](X x) { return std::ceil(x[0]); }},
    {"trunc", 1, [](X x) { return std::trunc(x[0]); }},
    {"round", 1, [](X x) { return std::nearbyint(x[0]); }},
    {"roundEven", 1, [](X x) { return std::nearbyint(x[0]); }},
    {"fract", 1, [](X x) { return x[0] - std::floor(x[0]); }},
    {"mod", 2, [](X x) { return x[0] - x[1] * std::floor(x[0] / x[1]); }},
    {"mix", 3, [](X x) { return x[0] * (1 - x[2]) + x[1] * x[2]; }},
    {"step", 2, [](X x) { return x[1] < x[0] ? 0.0 : 1.0; }},
    {"smoothstep", 3, smooth_step},
    {"fma", 3, [](X x) { return std::fma(x[0], x[1], x[2]); }},
    {"matrixCompMult", 2, [](X x) { return x[0] * x[1]; }},
    {"abs", 1, [](X x) { return std::abs(x[0]); }, Overloads::Numbers},
    {"sign", 1, [](X x) { return x[0] == 0 ? 0 : std::copysign(1.0, x[0]); }, Overloads::Numbers},
    {"min", 2, [](X x) { return std::fmin(x[0], x[1]); }, Overloads::Numbers},
    {"max", 2, [](X x) { return std::fmax(x[0], x[1]); }, Overloads::Numbers},
    {"clamp", 3, [](X x) { return std::fmin(std::fmax(x[0], x[1]), x[2]); }, Overloads::Numbers},
    {"isnan", 1, [](X x) { return double(std::isnan(x[0])); }, Overloads::Comparison},
    {"isinf", 1, [](X x) { return double(std::isinf(x[0])); }, Overloads::Comparison},
    {"not", 1, [](X x) { return double(x[0] == 0); }, Overloads::Comparison},
    {"equal", 2, [](X x) { return double(x[0] == x[1]); }, Overloads::Comparison},
    {"notEqual", 2, [](X x) { return double(x[0] != x[1]); }, Overloads::Comparison},
    {"lessThan", 2, [](X x) { return double(x[0] < x[1]); }, Overloads::Comparison},
    {"lessThanEqual", 2, [](X x) { return double(x[0] <= x[1]); }, Overloads::Comparison},
    {"greaterThan", 2, [](X x) { return double(x[0] > x[1]); }, Overloads::Comparison},
    {"greaterThanEqual", 2, [](X x) { return double(x[0] >= x[1]); }, Overloads::Comparison},
};
constexpr ComponentFunction mix_by_booleans{"mix", 3, [](X x) { return x[2] != 0 ? x[1] : x[0]; }};

// Converts the arguments to the scalar type of the overload that they choose.
bool choose_overload(std::span<Constant> arguments, Overloads overloads, bool has_integer_overloads) {
    Scalar common = Scalar::Bool;
    for (const Constant& argument : arguments)
        common = std::max(common, argument.type.scalar);
    if (common < Scalar::Half &&
        (overloads == Overloads::Floats || (overloads == Overloads::Numbers && !has_integer_overloads)))
        common = Scalar::Float;
    for (Constant& argument : arguments) {
        Folded converted = fold_conversion(argument, common);
        if (!converted || (common == Scalar::Half && argument.type.scalar != common))
            return false;
        argument = std::move(*converted);
    }
    return true;
}

template <typename Compute>
Constant generate_scalars(const Type& type, Compute compute) {
    Constant result{type};
    for (size_t i = 0; i < type.scalars(); ++i)
        result.scalars.push_back(compute(i));
    return result;
}

Folded apply_to_components(const ComponentFunction& function, std::span<const Constant> arguments) {
    Type type = arguments[0].type;
    for (const Constant& argument : arguments) {
        if (type.scalars() == 1)
            type = Type::number(type.scalar, argument.type.rows, argument.type.columns);
        if (argument.scalars.size() != 1 && argument.scalars.size() != type.scalars())
            return std::nullopt;
    }
    type.scalar = function.overloads == Overloads::Comparison ? Scalar::Bool : type.scalar;
    return generate_scalars(type, [&](size_t i) {
        double x[3] = {};
        for (size_t argument = 0; argument < arguments.size(); ++argument)
            x[argument] = arguments[argument][i];
        return function.compute(x);
    });
}

double dot_product(const Constant& a, const Constant& b) {
    double sum = 0;
    for (size_t i = 0; i < a.scalars.size(); ++i)
        sum += a[i] * b[i];
    return sum;
}

Folded apply_to_vectors(std::string_view name, std::span<const Constant> arguments) {
    const Constant &a = arguments[0], &b = arguments[std::min<size_t>(1, arguments.size() - 1)], &c = arguments.back();
    const auto is = [&](std::string_view other, size_t count) { return name == other && arguments.size() == count; };
    const auto scalar = [&](double value) { return Constant{Type::number(a.type.scalar), {value}}; };
    const size_t size = a.scalars.size();
    if (is("outerProduct", 2) && !a.type.is_matrix() && !b.type.is_matrix() && size > 1)
        return generate_scalars(Type::number(a.type.scalar, size, b.scalars.size()),
                                [&](size_t i) { return a[i % size] * b[i / size]; });
    if (b.scalars.size() != size || (c.scalars.size() != size && c.scalars.size() != 1))
        return std::nullopt;
    const double dot = dot_product(a, b);
    if (is("dot", 2))
        return scalar(dot);
    if (is("length", 1))
        return scalar(std::sqrt(dot));
    if (is("normalize", 1))
        return generate_scalars(a.type, [&](size_t i) { return a[i] / std::sqrt(dot); });
    if (is("distance", 2)) {
        const Constant difference = generate_scalars(a.type, [&](size_t i) { return a[i] - b[i]; });
        return scalar(std::sqrt(dot_product(difference, difference)));
    }
    if (is("cross", 2) && size == 3)
        return generate_scalars(
            a.type, [&](size_t i) { return a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]; });
    if (is("reflect", 2))
        return generate_scalars(a.type, [&](size_t i) { return a[i] - 2 * dot * b[i]; });
    if (is("faceforward", 3))
        return generate_scalars(a.type, [&](size_t i) { return dot_product(b, c) < 0 ? a[i] : -a[i]; });
    if (is("refract", 3)) {
        const double eta = c[0], k = 1 - eta * eta * (1 - dot * dot);
        return generate_scalars(a.type,
                                [&](size_t i) { return k < 0 ? 0 : eta * a[i] - (eta * dot + std::sqrt(k)) * b[i]; });
    }
    return std::nullopt;
}

// The determinant of the matrix without the columns and rows in the two masks, by Laplace expansion.
double determinant_of(const Constant& matrix, unsigned gone_columns, unsigned gone_rows) {
    const unsigned size = matrix.type.rows, column = std::countr_one(gone_columns);
    if (column >= size)
        return 1;
    double sum = 0, sign = 1;
    for (unsigned row = 0; row < size; ++row)
        if ((gone_rows >> row & 1) == 0) {
            sum += sign * matrix[column * size + row] *
                   determinant_of(matrix, gone_columns | 1U << column, gone_rows | 1U << row);
            sign = -sign;
        }
    return sum;
}

Folded apply_to_matrix(std::string_view name, const Constant& matrix) {
    const unsigned rows = matrix.type.rows, columns = matrix.type.columns;
    if (name == "transpose")
        return generate_scalars(Type::number(matrix.type.scalar, columns, rows),
                                [&](size_t i) { return matrix[i % columns * rows + i / columns]; });
    if (rows != columns || (name != "determinant" && name != "inverse"))
        return std::nullopt;
    const double determinant = determinant_of(matrix, 0, 0);
    if (name == "determinant")
        return Constant{Type::number(matrix.type.scalar), {determinant}};
    return generate_scalars(matrix.type, [&](size_t i) {
        const size_t column = i / rows, row = i % rows;
        return ((column + row) % 2 == 0 ? 1 : -1) * determinant_of(matrix, 1U << row, 1U << column) / determinant;
    });
}

Folded apply_built_in(std::string_view name, std::span<Constant> arguments, bool has_integer_overloads) {
    if (name == "mix" && arguments.size() == 3 && arguments[2].type.scalar == Scalar::Bool) {
        const bool chosen = (arguments[0].type.is_float() || arguments[1].type.is_float()) &&
                            choose_overload(arguments.first(2), Overloads::Floats, true);
        return chosen ? apply_to_components(mix_by_booleans, arguments) : std::nullopt;
    }
    for (const ComponentFunction& function : component_functions)
        if (function.name == name && function.arguments == arguments.size())
            return choose_overload(arguments, function.overloads, has_integer_overloads)
                       ? apply_to_components(function, arguments)
                       : std::nullopt;
    if (arguments.size() == 1 && arguments[0].type.is_matrix())
        return apply_to_matrix(name, arguments[0]);
    if (Folded result = fold_bit_function(name, arguments))
        return result;
    return choose_overload(arguments, Overloads::Floats, true) ? apply_to_vectors(name, arguments) : std::nullopt;
}

} // namespace

bool is_left_unfolded(std::string_view name) {
    constexpr std::string_view parts[] = {"sinh",      "cosh",        "tanh",   "fma", "ldexp", "matrixCompMult",
                                          "transpose", "determinant", "BitsTo", "bit", "find",  "pack"};
    return name == "inverse" ||
           std::ranges::any_of(parts, [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

Folded fold_built_in(std::string_view name, std::vector<Constant> arguments, bool has_integer_overloads) {
    if (arguments.empty() ||
        !std::all_of(arguments.begin(), arguments.end(), [](const Constant& x) { return x.type.is_number(); }))
        return std::nullopt;
    Folded result = apply_built_in(name, arguments, has_integer_overloads);
    if (!result)
        return result;
    for (double& scalar : result->scalars) {
        // The bits of a NaN or of a float's denormal may matter, and not every glslang reads them.
        if (std::isnan(scalar) || (scalar != 0 && std::abs(scalar) < 0x1p-126 && result->type.scalar != Scalar::Double))
            return std::nullopt;
        scalar = round_to(result->type.scalar, scalar);
    }
    const bool is_exact = !result->type.is_float() && std::all_of(arguments.begin(), arguments.end(), [](auto& x) {
        return !x.type.is_float() && x.agreement == Agreement::Same;
    });
    result->agreement = is_exact ? Agreement::Same : Agreement::None;
    return result;
}

} // namespace tepui::glsl

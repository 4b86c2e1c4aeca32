// Folds literals, operators, conversions and constructors. All values are held as doubles. A double holds every value
// of the 32-bit types, and a sum, product or quotient of floats that is computed as a double and then rounded is the
// correctly rounded one.
#include "compiler/glsl/rewrite/constants.h"

#include <algorithm>
#include <cmath>

#include "util/half.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

// glslang mishandles NaNs in comparisons, and a negative zero as a divisor.
bool is_ordinary(double value) {
    return std::isfinite(value) && (value != 0 || !std::signbit(value));
}

Agreement agreement_as_operand(const Constant& operand) {
    const bool same = operand.agreement == Agreement::Same &&
                      std::all_of(operand.scalars.begin(), operand.scalars.end(), is_ordinary);
    return same ? Agreement::Same : Agreement::None;
}

void append_rounded(Constant& to, double exact) {
    if (to.scalars.emplace_back(round_to(to.type.scalar, exact)) != exact && to.type.is_float())
        to.agreement = std::max(to.agreement, Agreement::OnceRounded);
}

std::optional<double> integer_operation(std::string_view op, int64_t a, int64_t b) {
    if (((op == "/" || op == "%") && b == 0) || (op == "%" && (a < 0 || b < 0)) ||
        ((op == "<<" || op == ">>") && (b < 0 || b > 31)))
        return std::nullopt;
    switch (op.size() == 1 || op == "<<" || op == ">>" ? op[0] : 0) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return uint32_t(a) * uint32_t(b);
    case '/': return a / b;
    case '%': return a % b;
    case '&': return a & b;
    case '|': return a | b;
    case '^': return a ^ b;
    case '<': return uint32_t(a) << b;
    case '>': return a >> b;
    default: return std::nullopt;
    }
}

std::optional<double> float_operation(std::string_view op, double a, double b) {
    switch (op.size() == 1 ? op[0] : 0) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return a / b;
    default: return std::nullopt;
    }
}

std::optional<bool> truth_of(std::string_view op, const Constant& left, const Constant& right) {
    const double a = left[0], b = right[0];
    const std::pair<std::string_view, bool> results[] = {
        {"==", left.scalars == right.scalars},
        {"!=", left.scalars != right.scalars},
        {"<", a < b},
        {">", a > b},
        {"<=", a <= b},
        {">=", a >= b},
        {"&&", a != 0 && b != 0},
        {"||", a != 0 || b != 0},
        {"^^", a != b},
    };
    for (const auto& [name, result] : results)
        if (name == op)
            return result;
    return std::nullopt;
}

// A vector on the left is a row.
Folded matrix_product(const Constant& left, const Constant& right) {
    const size_t rows = left.type.is_matrix() ? left.type.rows : 1, terms = right.type.rows;
    const size_t columns = right.type.columns;
    if (left.scalars.size() != rows * terms)
        return std::nullopt;
    const Scalar scalar = left.type.scalar;
    Constant result{
        rows == 1 ? Type::number(scalar, columns) : Type::number(scalar, rows, columns), {}, Agreement::None};
    for (size_t column = 0; column < columns; ++column)
        for (size_t row = 0; row < rows; ++row) {
            double sum = 0;
            for (size_t i = 0; i < terms; ++i)
                sum = round_to(scalar, sum + round_to(scalar, left[i * rows + row] * right[column * terms + i]));
            result.scalars.push_back(sum);
        }
    return result;
}

Folded float_literal(const std::string& lower) {
    const Scalar scalar = lower.ends_with("hf") ? Scalar::Half : lower.ends_with("lf") ? Scalar::Double : Scalar::Float;
    const size_t suffix = scalar != Scalar::Float ? 2 : lower.ends_with('f') ? 1 : 0;
    const std::optional<double> value = parse_float(lower.substr(0, lower.size() - suffix));
    if (!value)
        return std::nullopt;
    Constant result{Type::number(scalar)};
    append_rounded(result, *value);
    if (std::isfinite(result[0]) && result[0] >= 0x1p127) // in GLSL ES, glslang 16 reads these as infinite
        result.agreement = Agreement::None;
    return result;
}

std::string scalar_text(Scalar scalar, double value) {
    if (scalar == Scalar::Bool)
        return value != 0 ? "true" : "false";
    if (scalar == Scalar::Int || scalar == Scalar::Uint)
        return fmt::format("{}{}", int64_t(value), scalar == Scalar::Uint ? "u" : "");
    if (!std::isfinite(value))
        return std::isnan(value) ? "0.0 / 0.0" : value < 0 ? "-1.0 / 0.0" : "1.0 / 0.0";
    if (std::abs(value) >= 0x1p127 && scalar != Scalar::Double)
        return scalar_text(scalar, value / 2) + " * 2.0";
    char digits[32];
    const std::string text(digits, std::to_chars(digits, std::end(digits), value, std::chars_format::scientific).ptr);
    return scalar == Scalar::Double ? text + "lf" : text;
}

} // namespace

double round_to(Scalar scalar, double value) {
    switch (scalar) {
    case Scalar::Bool: return value != 0 ? 1 : 0;
    case Scalar::Int: return int32_t(int64_t(value));
    case Scalar::Uint: return uint32_t(int64_t(value));
    case Scalar::Half: return half_to_float(float_to_half(float(value)));
    case Scalar::Double: return value;
    default: return float(value);
    }
}

Folded fold_literal(std::string_view text) {
    if (text == "true" || text == "false")
        return Constant{Type::number(Scalar::Bool), {text == "true" ? 1.0 : 0.0}};
    const std::string lower = to_lower(text);
    const bool is_hexadecimal = lower.starts_with("0x");
    if (!is_hexadecimal && lower.find_first_of(".e") != std::string::npos)
        return float_literal(lower);
    const bool is_unsigned = lower.ends_with('u');
    const char* end = lower.data() + lower.size() - (is_unsigned ? 1 : 0);
    uint32_t bits = 0;
    const auto [stop, error] = std::from_chars(lower.data() + (is_hexadecimal ? 2 : 0), end, bits,
                                               is_hexadecimal   ? 16
                                               : text[0] == '0' ? 8
                                                                : 10);
    if (error != std::errc() || stop != end)
        return std::nullopt;
    Constant result{Type::number(is_unsigned ? Scalar::Uint : Scalar::Int)};
    append_rounded(result, bits);
    return result;
}

Folded fold_unary(std::string_view op, const Constant& operand) {
    if (!operand.type.is_number() || (op == "~" && operand.type.is_float()))
        return std::nullopt;
    Constant result{operand.type, {}, operand.agreement};
    for (const double value : operand.scalars)
        append_rounded(result, op == "-" ? -value : op == "~" ? -value - 1 : op == "!" ? 1 - value : value);
    return result;
}

Folded fold_conversion(Constant value, Scalar to) {
    if (!value.type.is_number() || to == Scalar::Other)
        return std::nullopt;
    if (value.type.scalar == to)
        return value;
    Constant result{Type::number(to, value.type.rows, value.type.columns), {}, agreement_as_operand(value)};
    // A shader may have 16-bit storage without the arithmetic that a replacement would need.
    if (to == Scalar::Half && value.agreement != Agreement::None)
        result.agreement = value.agreement;
    const bool truncates = value.type.is_float() && (to == Scalar::Int || to == Scalar::Uint);
    for (const double scalar : value.scalars) {
        if (truncates && !(to == Scalar::Int ? scalar >= -0x1p31 && scalar < 0x1p31 : scalar >= 0 && scalar < 0x1p32))
            return std::nullopt;
        append_rounded(result, scalar);
    }
    return result;
}

Folded fold_binary(std::string_view op, Constant left, Constant right) {
    const bool are_numbers = left.type.is_number() && right.type.is_number();
    if (are_numbers && left.type.scalar != right.type.scalar && op != "<<" && op != ">>") {
        Constant& narrower = left.type.scalar < right.type.scalar ? left : right;
        const Scalar common = std::max(left.type.scalar, right.type.scalar);
        Folded converted = common == Scalar::Half ? std::nullopt : fold_conversion(narrower, common);
        if (!converted)
            return std::nullopt;
        narrower = std::move(*converted);
    }
    const Agreement agreement = std::max(agreement_as_operand(left), agreement_as_operand(right));
    if (const std::optional<bool> truth = truth_of(op, left, right))
        return Constant{Type::number(Scalar::Bool), {*truth ? 1.0 : 0.0}, agreement};
    if (!are_numbers)
        return std::nullopt;
    const size_t count = std::max(left.scalars.size(), right.scalars.size());
    const bool has_scalar = left.scalars.size() == 1 || right.scalars.size() == 1;
    if (op == "*" && !has_scalar && (left.type.is_matrix() || right.type.is_matrix()))
        return matrix_product(left, right);
    if (!has_scalar && left.scalars.size() != right.scalars.size())
        return std::nullopt;
    Constant result{left.scalars.size() == count ? left.type : right.type, {}, agreement};
    for (size_t i = 0; i < count; ++i) {
        const std::optional<double> exact = left.type.is_float() || right.type.is_float()
                                                ? float_operation(op, left[i], right[i])
                                                : integer_operation(op, int64_t(left[i]), int64_t(right[i]));
        if (!exact)
            return std::nullopt;
        append_rounded(result, *exact);
    }
    return result;
}

Folded fold_constructor(const Type& type, std::span<const Constant> arguments) {
    Constant all{type};
    for (const Constant& argument : arguments) {
        const Folded converted = fold_conversion(argument, type.scalar);
        if (!converted)
            return std::nullopt;
        all.scalars.insert(all.scalars.end(), converted->scalars.begin(), converted->scalars.end());
        all.agreement = std::max(all.agreement, converted->agreement);
    }
    const bool from_scalar = all.scalars.size() == 1;
    const bool from_matrix = type.is_matrix() && arguments.size() == 1 && arguments[0].type.is_matrix();
    if (!from_scalar && !from_matrix && all.scalars.size() < type.scalars())
        return std::nullopt;
    const Type& from = arguments[0].type;
    Constant result{type, {}, all.agreement};
    for (size_t column = 0; column < type.columns; ++column)
        for (size_t row = 0; row < type.rows; ++row) {
            if (from_matrix && row < from.rows && column < from.columns)
                result.scalars.push_back(all[column * from.rows + row]);
            else if (from_matrix || (from_scalar && type.is_matrix()))
                result.scalars.push_back(row != column ? 0 : from_matrix ? 1 : all[0]);
            else
                result.scalars.push_back(all[column * type.rows + row]);
        }
    return result;
}

std::string constant_text(const Constant& value) {
    std::vector<std::string> parts;
    parts.reserve(value.scalars.size());
    for (const double scalar : value.scalars)
        parts.push_back(scalar_text(value.type.scalar, scalar));
    return keyword_of(value.type) + "(" + join(parts, ", ") + ")";
}

} // namespace tepui::glsl

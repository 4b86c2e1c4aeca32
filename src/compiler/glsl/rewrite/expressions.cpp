// The rewriter's parsing of expressions, by precedence climbing. Each function returns the expression's tokens, its
// type as far as that is known, and its value if it is constant. Constants are folded upwards as far as they go, and
// only the largest constant expression is settled, which is to say replaced in the text if glslang would get another
// value.
#include <algorithm>
#include <array>

#include "compiler/glsl/rewrite/rewriter.h"

namespace tepui::glsl {
namespace {

// 0 if the token is no binary operator.
int precedence_of(std::string_view op) {
    constexpr std::pair<std::string_view, int> operators[] = {
        {"*", 11}, {"/", 11}, {"%", 11}, {"+", 10}, {"-", 10}, {"<<", 9}, {">>", 9}, {"<", 8},  {">", 8},  {"<=", 8},
        {">=", 8}, {"==", 7}, {"!=", 7}, {"&", 6},  {"^", 5},  {"|", 4},  {"&&", 3}, {"^^", 2}, {"||", 1},
    };
    if (op == ";" || op == ")" || op == ",")
        return 0;
    for (const auto& [name, precedence] : operators)
        if (name == op)
            return precedence;
    return 0;
}

bool is_assignment(std::string_view op) {
    return op.ends_with('=') && precedence_of(op) == 0;
}

Constant slice(const Constant& whole, const Type& type, uint64_t first) {
    const auto begin = whole.scalars.begin() + ptrdiff_t(first);
    return {type, {begin, begin + ptrdiff_t(type.scalars())}, whole.agreement};
}

Folded swizzle(const Constant& vector, std::string_view letters) {
    Constant result{Type::number(vector.type.scalar, letters.size()), {}, vector.agreement};
    for (const char letter : letters) {
        const size_t found = std::string_view("xyzwrgbastpq").find(letter);
        if (found == std::string_view::npos || found % 4 >= vector.scalars.size())
            return std::nullopt;
        result.scalars.push_back(vector.scalars[found % 4]);
    }
    return result;
}

// A part of a variable or a constant is in the same place as the whole.
void take_place(auto& part, auto& whole) {
    part.base_has_effects = whole.base_has_effects;
    part.indices = std::move(whole.indices);
    part.table = whole.table;
    part.table_token = whole.table_token;
    part.is_in_stand_in = whole.is_in_stand_in;
}

} // namespace

// The type of an arithmetic result, if it is a buffer reference or an integer that is not 32-bit. The edits need no
// other.
Type Rewriter::arithmetic_type(std::span<const Expression> operands) {
    Type type;
    size_t references = 0;
    bool are_integers = true;
    for (const Expression& one : operands) {
        const bool is_reference = one.type.kind == Type::Kind::Reference;
        references += is_reference ? 1 : 0;
        are_integers &= one.type.is_number() && !one.type.is_float();
        if (is_reference || (references == 0 && one.type.is_sized_integer()))
            type = one.type;
    }
    return references == 1 || are_integers ? type : Type{};
}

Rewriter::Expression Rewriter::combine(size_t first, std::span<Expression> operands, const Type& type, Folded value) {
    Expression result{{first, at_ - 1}, value ? value->type : type};
    result.is_constant = true;
    for (Expression& operand : operands) {
        if (!value)
            settle(operand);
        result.is_constant &= operand.is_constant;
        result.is_highp |= operand.is_highp;
        result.has_effects |= operand.has_effects;
        result.depth = std::max(result.depth, value ? 0 : operand.depth + 1);
    }
    result.base_has_effects = result.has_effects;
    if (value)
        result.value = std::make_shared<Constant>(std::move(*value));
    if (result.depth > max_expression_depth)
        fail_at(tokens_.place(at_ - 1), ErrorKind::Limit, "an expression is nested deeper than the limit of {}",
                max_expression_depth);
    return result;
}

std::shared_ptr<const Constant> Rewriter::value_as(const Expression& expression, const Type& type) {
    if (!expression.value || expression.type.kind != type.kind || expression.value->scalars.size() != type.scalars())
        return nullptr;
    if (!type.is_number() || expression.type.scalar == type.scalar)
        return expression.value;
    Folded converted = fold_conversion(*expression.value, type.scalar);
    if (converted) // there is no token for an implicit conversion that could be replaced
        converted->agreement = std::min(converted->agreement, Agreement::OnceRounded);
    return converted ? std::make_shared<Constant>(std::move(*converted)) : nullptr;
}

Rewriter::Expression Rewriter::expression() {
    Expression left = assignment();
    while (accept(",")) {
        std::array operands{std::move(left), assignment()};
        left = combine(operands[0].first, operands, operands[1].type);
        left.is_constant &= !tokens_.version().at_least(430, 300);
        // A constant expression in GLSL ES 1.00 too, but not for glslang.
        if (left.is_constant && tokens_.version().is_es()) {
            tokens_.replace(left.first, operands[1].first - 1, "");
            left.value = operands[1].value;
        }
    }
    return left;
}

Rewriter::Expression Rewriter::assignment() {
    const Level level(*this);
    Expression left = conditional();
    const std::string_view op = peek();
    if (!is_assignment(op))
        return left;
    const size_t op_at = at_++;
    std::array operands{std::move(left), assignment()};
    Expression result = combine(operands[0].first, operands, operands[0].type);
    check_size(result);
    set_aside({&operands[1], 1});
    refuse_write(operands[0]);
    if ((op == "+=" || op == "-=") && result.type.kind == Type::Kind::Reference)
        advance_reference(operands[0], op_at, operands[1]);
    result.is_constant = false;
    result.has_effects = result.base_has_effects = true;
    return result;
}

Rewriter::Expression Rewriter::conditional() {
    Expression condition = binary(1);
    if (!accept("?"))
        return condition;
    Expression if_true = expression();
    expect(":");
    std::array operands{std::move(condition), std::move(if_true), assignment()};
    const bool second_is_wider = operands[2].type.is_number() && operands[2].type.scalar > operands[1].type.scalar;
    Expression result = combine(operands[0].first, operands, operands[second_is_wider ? 2 : 1].type);
    if (!result.is_constant)
        set_aside(operands);
    if (operands[0].value && operands[1].value && operands[2].value)
        result.value = value_as(operands[(*operands[0].value)[0] != 0 ? 1 : 2], result.type);
    return result;
}

Rewriter::Expression Rewriter::binary(int least_precedence) {
    Expression left = unary();
    for (int precedence = 0; (precedence = precedence_of(peek())) >= least_precedence;) {
        const std::string_view op = tokens_[at_++];
        std::array operands{std::move(left), binary(precedence + 1)};
        const auto& [a, b] = operands;
        if (op == "==" || op == "!=")
            check_size(a);
        const bool is_arithmetic = precedence > precedence_of("<") || op == "&" || op == "|" || op == "^";
        left = combine(a.first, operands, is_arithmetic ? arithmetic_type(operands) : Type{},
                       a.value && b.value ? fold_binary(op, *a.value, *b.value) : std::nullopt);
        if (!left.is_constant)
            set_aside(operands);
    }
    return left;
}

Rewriter::Expression Rewriter::unary() {
    const std::string_view op = peek();
    const bool counts = op == "++" || op == "--";
    if (!counts && op != "-" && op != "+" && op != "!" && op != "~")
        return postfix(primary());
    const Level level(*this);
    const size_t first = at_++;
    std::array operand{unary()};
    Expression result = combine(first, operand, operand[0].type,
                                operand[0].value && !counts ? fold_unary(op, *operand[0].value) : std::nullopt);
    result.base_has_effects = result.has_effects |= counts;
    if (counts)
        refuse_write(operand[0]);
    return result;
}

Rewriter::Expression Rewriter::postfix(Expression base) {
    for (;;) {
        if (accept("[")) {
            base = element(std::move(base));
        } else if (accept(".")) {
            base = field(std::move(base));
        } else if (accept("++") || accept("--")) {
            refuse_write(base);
            base = combine(base.first, {&base, 1}, base.type);
            base.has_effects = base.base_has_effects = true;
        } else if (base.type.kind == Type::Kind::Subroutine && peek() == "(") {
            base = call_subroutine(base);
        } else {
            fold_table_read(base);
            return base;
        }
    }
}

Rewriter::Expression Rewriter::element(Expression base) {
    std::array operands{std::move(base), expression()};
    expect("]");
    auto& [whole, index] = operands;
    settle(index);
    if (!index.is_constant && whole.table != nullptr)
        read_stand_in(whole);
    else if (!index.is_constant && whole.value)
        index_unnamed_table(whole, at_ - 1);
    if (whole.implicit_length != nullptr && index.value && !index.type.is_float())
        whole.implicit_length->value =
            uint32_t(std::clamp<double>((*index.value)[0] + 1, whole.implicit_length->value, INT32_MAX));
    const Type type = whole.type.indexed();
    Folded value;
    if (whole.value && index.value && whole.type.kind != Type::Kind::Struct && !index.type.is_float())
        if (const double at = (*index.value)[0]; at >= 0 && (at + 1) * type.scalars() <= whole.value->scalars.size())
            value = slice(*whole.value, type, uint64_t(at) * type.scalars());
    Expression result = combine(whole.first, operands, type, std::move(value));
    take_place(result, whole);
    if (!index.is_constant && !index.type.is_float())
        result.indices.push_back(index);
    return result;
}

Rewriter::Expression Rewriter::method(std::string_view name, Expression base) {
    const bool is_length = arguments().empty() && name == "length";
    const Type& of = base.type;
    const uint32_t length = of.is_matrix() ? of.columns : of.is_number() ? of.rows : of.length;
    Folded value;
    if (is_length && length != 0 && !base.has_effects)
        value = Constant{Type::number(Scalar::Int), {double(length)}};
    const bool has_storage_buffers =
        tokens_.version().at_least(430, UINT32_MAX) || has_extension("GL_ARB_shader_storage_buffer_object");
    if (is_length && base.implicit_length != nullptr && has_storage_buffers) {
        findings_.implicit_lengths.push_back(base.implicit_length);
        tokens_.replace(base.first, at_ - 1, base.implicit_length->constant_name());
    }
    Expression result = combine(base.first, {&base, 1}, {}, std::move(value));
    result.is_constant = true;
    result.table = base.table;
    return result;
}

Rewriter::Expression Rewriter::field(Expression base) {
    if (!is_word(peek()))
        give_up();
    const std::string_view name = tokens_[at_++];
    if (peek() == "(")
        return method(name, std::move(base));
    Type type;
    Folded value;
    if (base.type.is_number() && name.size() <= 4) {
        type = Type::number(base.type.scalar, name.size());
        value = base.value ? swizzle(*base.value, name) : std::nullopt;
    } else if (base.type.record != nullptr) {
        const std::vector<Member>& all = base.type.record->members;
        const auto found = std::find_if(all.begin(), all.end(), [&](const Member& one) { return one.name == name; });
        type = found == all.end() ? Type{} : found->type;
        if (base.value && found != all.end() && found->first_scalar + type.scalars() <= base.value->scalars.size())
            value = slice(*base.value, type, found->first_scalar);
    }
    Expression result = combine(base.first, {&base, 1}, type, std::move(value));
    take_place(result, base);
    return result;
}

Rewriter::Expression Rewriter::primary() {
    const size_t first = at_;
    if (accept("(")) {
        Expression inner = expression();
        expect(")");
        inner.first = first;
        inner.last = at_ - 1;
        return inner;
    }
    const std::string_view text = peek();
    if (text.empty() || (!is_word(text) && std::string_view("0123456789.\"").find(text[0]) == text.npos))
        give_up();
    ++at_;
    if (!is_word(text) || text == "true" || text == "false") {
        Folded value = fold_literal(text);
        // Mesa only warns of a suffix at versions that have none.
        if (value && value->type.scalar == Scalar::Float && (text.back() | ' ') == 'f' &&
            !tokens_.version().at_least(120, 300))
            tokens_.replace(first, first, std::string(text.substr(0, text.size() - 1)));
        const bool is_sized = !value && text.find_first_of("lLsS") != text.npos && (text.back() | ' ') != 'f';
        return combine(first, {}, is_sized ? Type::number(Scalar::Other) : Type{}, std::move(value));
    }
    const Symbol* symbol = find(text);
    if (symbol != nullptr && !symbol->is_type && symbol->type.innermost().kind == Type::Kind::Subroutine) {
        tokens_.replace(first, first, subroutine_uniform(stage_, text));
        return named_value(first, symbol);
    }
    if ((peek() == "(" || peek() == "[") && (symbol != nullptr || !functions_.contains(text))) {
        Qualifiers none;
        if (const std::optional<Type> type = named_type(first, none))
            return constructor(with_array_sizes(*type), first);
    }
    return peek() == "(" ? call(text, first) : named_value(first, symbol);
}

Rewriter::Expression Rewriter::named_value(size_t token, const Symbol* symbol) {
    const std::string_view text = tokens_[token];
    Expression name{{token, token}};
    if (text == "gl_FragCoord" || text == "gl_FragDepth")
        findings_.layouts.try_emplace(text);
    use_added_variable(token, symbol != nullptr);
    if (symbol == nullptr) {
        use_core_name(token);
        name.is_constant = text.starts_with("gl_Max") || text.starts_with("gl_Min") || text == "gl_WorkGroupSize";
        return name;
    }
    name.type = symbol->type;
    name.value = symbol->value;
    name.is_constant = symbol->is_constant;
    name.is_highp = symbol->is_highp;
    name.implicit_length = symbol->implicit_length;
    name.table = symbol->table;
    name.table_token = token;
    if (name.table != nullptr)
        ++name.table->uses;
    return name;
}

} // namespace tepui::glsl

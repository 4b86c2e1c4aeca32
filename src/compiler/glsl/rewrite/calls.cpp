// The rewriter's parsing of constructors and function calls. It does not resolve overloads, and so relies only on what
// all candidates with the right number of parameters have in common.
#include <algorithm>

#include "compiler/glsl/rewrite/rewriter.h"

namespace tepui::glsl {
namespace {

// Empty unless all have one.
std::vector<Constant> values_of(const auto& expressions) {
    std::vector<Constant> values;
    if (std::all_of(expressions.begin(), expressions.end(), [](const auto& one) { return bool(one.value); }))
        for (const auto& one : expressions)
            values.push_back(*one.value);
    return values;
}

} // namespace

std::vector<Rewriter::Expression> Rewriter::arguments() {
    std::vector<Expression> all;
    expect("(");
    if (peek() == "void" && peek(1) == ")")
        ++at_;
    for (bool more = peek() != ")"; more; more = accept(","))
        all.push_back(assignment());
    expect(")");
    return all;
}

Rewriter::Expression Rewriter::aggregate(Type type, std::vector<Expression> elements, size_t first) {
    if (type.kind == Type::Kind::Array) {
        type.length = uint32_t(elements.size());
        if (type.element->scalars() == 0 && !elements.empty())
            type.element = &elements_.emplace_back(elements[0].type);
    }
    Expression result = combine(first, elements, type);
    if (!result.is_constant)
        set_aside(elements);
    const bool is_struct = type.kind == Type::Kind::Struct;
    if (elements.empty() || (is_struct && elements.size() != type.record->members.size()))
        return result;
    Constant whole{type};
    for (size_t i = 0; i < elements.size(); ++i) {
        const auto part = value_as(elements[i], is_struct ? type.record->members[i].type : type.indexed());
        if (!part)
            return result;
        whole.scalars.insert(whole.scalars.end(), part->scalars.begin(), part->scalars.end());
        whole.agreement = std::max(whole.agreement, part->agreement);
    }
    if (whole.scalars.size() == type.scalars())
        result.value = std::make_shared<Constant>(std::move(whole));
    return result;
}

Rewriter::Expression Rewriter::constructor(const Type& type, size_t first) {
    std::vector<Expression> all = arguments();
    if (!type.is_number())
        return aggregate(type, std::move(all), first);
    if (type.scalar == Scalar::Half) // see fold_conversion()
        for (Expression& argument : all)
            settle(argument);
    const std::vector<Constant> values = values_of(all);
    Expression result = combine(first, all, type, values.empty() ? std::nullopt : fold_constructor(type, values));
    if (!result.is_constant)
        set_aside(all);
    return result;
}

Rewriter::Expression Rewriter::built_in_call(std::string_view name, size_t first, std::vector<Expression> all) {
    const bool keeps_type =
        name == "abs" || name == "sign" || name == "min" || name == "max" || name == "clamp" || name == "mix";
    Expression result = combine(first, all, keeps_type ? arithmetic_type(all) : Type{},
                                fold_built_in(name, values_of(all), tokens_.version().at_least(130, 300)));
    result.is_constant &= !all.empty();
    for (Expression& argument : all) // many an integer argument has to be a constant expression
        if (!result.is_constant && (keeps_type || argument.type.is_float()))
            set_aside({&argument, 1});
    if (result.value && is_left_unfolded(name) && tokens_.version().at_least(120, 300)) {
        result.is_highp = true; // as some of these functions' results are
        settle(result, false);
    }
    result.base_has_effects = result.has_effects |= name.find("tomic") != std::string_view::npos;
    fix_built_in_call(name, result, all);
    return result;
}

Rewriter::Expression Rewriter::call(std::string_view name, size_t first) {
    std::vector<Expression> all = arguments();
    std::vector<const Function*> overloads;
    if (const auto found = functions_.find(name); found != functions_.end())
        for (const Function& function : found->second)
            if (function.parameters.size() == all.size())
                overloads.push_back(&function);
    if (overloads.empty())
        return built_in_call(name, first, std::move(all));
    (is_dead_ ? declarations_.called_in_dead_code : declarations_.called).emplace(name);
    const Type& type = overloads[0]->result;
    const auto returns = [&](auto test) { return std::all_of(overloads.begin(), overloads.end(), test); };
    const bool is_one_record = returns([&](auto* f) { return type.record && f->result.record == type.record; });
    const bool is_one_handle = type.innermost().kind == Type::Kind::Handle &&
                               returns([&](auto* f) { return f->result.innermost().name == type.innermost().name; });
    Expression result = combine(first, all, is_one_record || is_one_handle ? type : Type{});
    for (size_t i = 0; i < all.size(); ++i) {
        if (returns([&](auto* f) { return f->parameters[i].is_output; }))
            refuse_write(all[i]);
        else
            set_aside({&all[i], 1});
    }
    result.is_constant = false;
    result.has_effects = result.base_has_effects = true;
    fix_output_indices(result, all, overloads);
    // The call may still be one of the built-in function's.
    if (name.starts_with("shadow") && returns([](auto* f) { return f->result.is_float() && f->result.rows == 4; }))
        fix_built_in_call(name, result, all);
    return result;
}

} // namespace tepui::glsl

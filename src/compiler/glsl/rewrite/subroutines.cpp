// Subroutines, which glslang lacks, in plain GLSL. A subroutine uniform becomes a uint that holds a function's index,
// and a call through it goes to a function that tests the index and calls the one that it names:
//
//     subroutine uniform Shade shade;  ... shade(p)   ->   uniform uint shade;  ... tepui_call_Shade(shade, p)
#include <algorithm>

#include "compiler/glsl/rewrite/rewriter.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

constexpr int64_t max_subroutines = 256; // OpenGL's least GL_MAX_SUBROUTINES, and Mesa's

bool is_same_type(const Type& a, const Type& b) {
    const Type &x = a.innermost(), &y = b.innermost();
    return a.dimensions() == b.dimensions() && x.kind == y.kind && x.scalar == y.scalar && x.rows == y.rows &&
           x.columns == y.columns && x.record == y.record;
}

std::string caller_name(std::string_view type) {
    return "tepui_call_" + std::string(type);
}

std::string caller_header(std::string_view type, Signature signature) {
    signature.parameters.insert(signature.parameters.begin(), "const in uint tepui_index");
    return signature.result + caller_name(type) + "(" + join(signature.parameters, ", ") + ")";
}

// A function without `layout(index = N)` takes the lowest index that is free.
std::vector<const SubroutineFunction*> by_index(const std::vector<SubroutineFunction>& functions) {
    std::vector<const SubroutineFunction*> table(max_subroutines);
    for (const bool has_index : {true, false})
        for (const SubroutineFunction& function : functions) {
            if (function.index.has_value() != has_index)
                continue;
            if (std::ranges::any_of(table, [&](auto* other) { return other && other->name == function.name; }))
                fail_at(function.place, ErrorKind::InvalidInput, "the subroutine '{}' is defined twice", function.name);
            if (!function.fits_its_types)
                fail_at(function.place, ErrorKind::InvalidInput,
                        "the subroutine '{}' differs from its type in its result or its parameters", function.name);
            const int64_t index = function.index.value_or(std::ranges::find(table, nullptr) - table.begin());
            if (index < 0 || index >= max_subroutines || table[index] != nullptr)
                fail_at(function.place, ErrorKind::InvalidInput,
                        "the subroutine '{}' needs an index of its own from 0 to {}", function.name,
                        max_subroutines - 1);
            table[index] = &function;
        }
    while (!table.empty() && table.back() == nullptr)
        table.pop_back();
    return table;
}

// An index that names no function of the type calls the first, which is also what OpenGL starts with. The text is empty
// if there is none.
std::string caller_definition(const std::string& name, const SubroutineType& type,
                              std::span<const SubroutineFunction* const> functions) {
    const Signature& signature = type.signature;
    std::vector<std::string> arguments;
    while (arguments.size() < signature.parameters.size())
        arguments.push_back(fmt::format("tepui_{}", arguments.size()));
    std::string prototypes, tests, first_call;
    for (size_t index = 0; index < functions.size(); ++index) {
        const SubroutineFunction* function = functions[index];
        if (function == nullptr || !function->types.contains(name))
            continue;
        if (function->source != type.source)
            append_format(prototypes, "{}{}({}); ", signature.result, function->name, join(signature.parameters, ", "));
        const std::string call = function->name + "(" + join(arguments, ", ") + ");";
        const std::string leave = signature.returns_value() ? "return " + call : call + " return;";
        if (first_call.empty())
            first_call = leave;
        else
            append_format(tests, "if (tepui_index == {}u) {{ {} }} ", index, leave);
    }
    return first_call.empty() ? "" : prototypes + caller_header(name, signature) + " { " + tests + first_call + " }";
}

} // namespace

bool Rewriter::has_subroutines() const {
    return rules_ == Rules::OpenGl && !in_function_ &&
           (tokens_.version().at_least(400, UINT32_MAX) || has_extension("GL_ARB_shader_subroutine"));
}

// After the type, in the declaration of a subroutine type or a subroutine uniform.
void Rewriter::prepare_subroutine(Qualifiers& qualifiers, const Type& type) {
    if (peek(1) == "(") {
        declare(peek(), {{.kind = Type::Kind::Subroutine}, true});
    } else if (qualifiers.has("uniform") && type.innermost().kind == Type::Kind::Subroutine) {
        declarations_.subroutine_types[std::string(type.innermost().name)].has_uniform = true;
        tokens_.replace(qualifiers.end, qualifiers.end, "uint");
        replace_word(qualifiers, "subroutine", "");
        drop_layouts(qualifiers, {"location"}); // these locations are apart from those of other uniforms
    }
}

// After a function's parameters. What is left as it is, glslang refuses.
void Rewriter::note_subroutine(Qualifiers& qualifiers, std::string_view name, const Function& function) {
    if (!has_subroutines())
        return;
    if (qualifiers.has("subroutine") && peek() == ";") {
        const Signature signature = signature_of(function);
        declarations_.subroutine_types.try_emplace(std::string(name), SubroutineType{index_, signature});
        return tokens_.replace(qualifiers.first, at_ - 1, caller_header(name, signature));
    }
    if (!qualifiers.subroutine_list || peek() == ";")
        return;
    const auto [first, last] = *qualifiers.subroutine_list;
    SubroutineFunction subroutine{std::string(name), index_, {}, qualifiers.value_of("index"), tokens_.place(first)};
    for (size_t i = first + 2; i < last; i += 2) {
        const Symbol* type = find(tokens_[i]);
        if (type == nullptr || type->type.kind != Type::Kind::Subroutine || !functions_.contains(tokens_[i]))
            return;
        subroutine.types.emplace(tokens_[i]);
        const Function& model = functions_.at(tokens_[i]).front();
        subroutine.fits_its_types &=
            is_same_type(model.result, function.result) &&
            std::ranges::equal(model.parameters, function.parameters, [](const Parameter& a, const Parameter& b) {
                return is_same_type(a.type, b.type) && a.is_output == b.is_output;
            });
    }
    if (subroutine.types.empty())
        return;
    declarations_.subroutines.push_back(std::move(subroutine));
    tokens_.replace(first, last, "");
    drop_layouts(qualifiers, {"index"});
}

Rewriter::Expression Rewriter::call_subroutine(const Expression& uniform) {
    const size_t bracket = at_;
    const bool has_arguments = peek(1) != ")";
    tokens_.surround(uniform.first, uniform.first, caller_name(uniform.type.name) + "(", "");
    Expression result = call(uniform.type.name, uniform.first);
    tokens_.replace(bracket, bracket, has_arguments ? "," : "");
    return result;
}

std::vector<std::string> define_subroutine_calls(std::span<Tokens* const> sources, const Declarations& declarations) {
    if (declarations.subroutine_types.empty())
        return {};
    const std::vector<const SubroutineFunction*> functions = by_index(declarations.subroutines);
    for (const auto& [name, type] : declarations.subroutine_types) {
        Tokens& tokens = *sources[type.source];
        const std::string definition = caller_definition(name, type, functions);
        if (definition.empty() && type.has_uniform)
            fail_at(tokens.place(0), ErrorKind::InvalidInput, "no function has the subroutine type '{}'", name);
        tokens.surround(tokens.size() - 1, tokens.size() - 1, "", definition);
    }
    std::vector<std::string> names;
    names.reserve(functions.size());
    for (const SubroutineFunction* function : functions)
        names.push_back(function != nullptr ? function->name : "");
    return names;
}

} // namespace tepui::glsl

// The rewriter's parsing of declarations, and its symbol table. Which words are keywords depends on the version and the
// extensions, so a declaration is recognised by its shape: two words in a row.
#include <algorithm>
#include <utility>

#include "compiler/glsl/rewrite/rewriter.h"

namespace tepui::glsl {
namespace {

// The symbol that holds a default precision. No variable can have its name.
std::string_view precision_symbol(const Type& type) {
    if (type.kind == Type::Kind::Array)
        return precision_symbol(*type.element);
    return type.is_number() && !type.is_float() ? "int precision" : "float precision";
}

} // namespace

const Rewriter::Symbol* Rewriter::find(std::string_view name) const {
    const auto found = symbols_.find(name);
    return found == symbols_.end() || found->second.empty() ? nullptr : &found->second.back();
}

void Rewriter::declare(std::string_view name, Symbol symbol) {
    symbols_[name].push_back(std::move(symbol));
    declared_.push_back(name);
}

bool Rewriter::starts_declaration() const {
    if (!is_word(peek()))
        return false;
    if (peek() == "struct" || (takes_brackets(peek()) && peek(1) == "(" && !functions_.contains(peek())))
        return true;
    size_t next = at_ + 1;
    while (tokens_[next] == "[")
        next = past_brackets(next);
    return is_word(tokens_[next]);
}

Type Rewriter::with_array_sizes(Type type) {
    if (peek() != "[" || peek(1) == "[")
        return type;
    const Level level(*this);
    uint32_t length = 0;
    const bool is_unsized = tokens_[++at_] == "]";
    if (!is_unsized) {
        Expression size = conditional();
        settle(size);
        if (size.value && size.type.is_number() && !size.type.is_float())
            length = uint32_t(std::max((*size.value)[0], 0.0));
    }
    expect("]");
    type = with_array_sizes(type);
    return {.kind = Type::Kind::Array,
            .is_unsized = is_unsized,
            .length = length,
            .element = &elements_.emplace_back(type)};
}

// Only GLSL 1.10 can define a structure inside another. Its scope is that of the outer one, so it moves in front.
Type Rewriter::member_type(Qualifiers& qualifiers) {
    const size_t first = at_;
    const Type type = type_specifier(qualifiers);
    if (tokens_[first] != "struct" || tokens_.version().number != 110 || tokens_[at_ - 1] != "}")
        return type;
    const bool has_name = tokens_[first + 1] != "{";
    const std::string name =
        has_name ? std::string(tokens_[first + 1]) : fmt::format("tepui_struct{}_{}", index_, first);
    inner_structures_ += fmt::format("struct {} {}; ", name, tokens_.text_of(first + (has_name ? 2 : 1), at_ - 1));
    tokens_.replace(first, at_ - 1, name);
    return type;
}

// AMD's extensions put these two in gl_PerVertex, and glslang has them beside it.
bool Rewriter::drop_layer_member() {
    const bool is_added = (peek(1) == "gl_Layer" && has_extension("GL_AMD_vertex_shader_layer")) ||
                          (peek(1) == "gl_ViewportIndex" && has_extension("GL_AMD_vertex_shader_viewport_index"));
    if (!is_added || stage_ != Stage::Vertex || peek() != "int" || peek(2) != ";")
        return false;
    tokens_.replace(at_, at_ + 2, "");
    at_ += 3;
    return true;
}

Type Rewriter::members(Record& record) {
    const Level level(*this);
    Record complete; // so that a wrong source cannot make a structure hold itself
    for (expect("{"); !accept("}");) {
        if (drop_layer_member())
            continue;
        Qualifiers all = qualifiers();
        if (rules_ == Rules::OpenGl) // Mesa ignores it here
            replace_word(all, "shared", "");
        const Type type = member_type(all);
        do {
            const std::string_view name = declared_name();
            complete.add(name, with_array_sizes(type));
            if (all.has("smooth"))
                note_interface(all, name);
            if (complete.nested_members > max_struct_members)
                fail_at(tokens_.place(at_), ErrorKind::Limit,
                        "a structure and those in it have more than the limit of {} members", max_struct_members);
            if (complete.members.size() > max_direct_members)
                fail_at(tokens_.place(at_), ErrorKind::Limit, "a structure has more than the limit of {} members",
                        max_direct_members);
        } while (accept(","));
        expect(";");
    }
    record = std::move(complete);
    record.is_local = in_function_;
    moved_sizes_.clear();
    return {.kind = Type::Kind::Struct, .record = &record};
}

Type Rewriter::interface_block(const Qualifiers& qualifiers) {
    const std::string_view name = tokens_[at_++];
    if (qualifiers.has_layout("buffer_reference")) {
        Record*& record = references_[name];
        record = record != nullptr ? record : &records_.emplace_back();
        const Type reference{.kind = Type::Kind::Reference, .record = record};
        declare(name, {reference, true});
        if (peek() == "{")
            members(*record);
        return reference;
    }
    note_interface(qualifiers, name);
    const std::set<std::string, std::less<>> smooth_inputs = declarations_.smooth_colors;
    const Type type = members(records_.emplace_back());
    if (qualifiers.has("out"))
        declarations_.smooth_colors = smooth_inputs;
    if (peek() == ";")
        for (const Member& member : type.record->members)
            declare(member.name, {member.type});
    return type;
}

std::optional<Type> Rewriter::named_type(size_t token, Qualifiers& qualifiers) {
    const std::string_view name = tokens_[token];
    if (const Symbol* symbol = find(name)) {
        Type type = symbol->type;
        type.name = name;
        return symbol->is_type ? std::optional(type) : std::nullopt;
    }
    const std::optional<Type> number = number_type(name);
    return number ? number : handle_type(token, qualifiers);
}

Type Rewriter::type_specifier(Qualifiers& qualifiers) {
    moved_sizes_.clear();
    if (accept("struct")) {
        const std::string_view name = peek() == "{" ? "" : tokens_[at_++];
        const Type type = members(records_.emplace_back());
        declare(name, {type, true});
        return with_array_sizes(type);
    }
    if (!is_word(peek()))
        give_up();
    if (peek(1) == "{" || qualifiers.has_layout("buffer_reference"))
        return interface_block(qualifiers);
    const size_t sizes = ++at_;
    const Type type = with_array_sizes(named_type(sizes - 1, qualifiers).value_or(Type{}));
    // GLSL ES 1.00 has `float[2] x`, which glslang takes only as `float x[2]`.
    if (tokens_.version().number == 100 && at_ != sizes && is_word(peek()) && peek(1) != "(") {
        moved_sizes_ = tokens_.text_of(sizes, at_ - 1);
        tokens_.replace(sizes, at_ - 1, "");
    }
    return type;
}

std::string_view Rewriter::declared_name() {
    const std::string_view name = peek();
    if (!is_word(name))
        give_up();
    if (!moved_sizes_.empty())
        tokens_.surround(at_, at_, "", moved_sizes_);
    ++at_;
    return name;
}

void Rewriter::note_interface(const Qualifiers& qualifiers, std::string_view name) {
    if (qualifiers.has_layout("binding"))
        declarations_.with_binding.emplace(name);
    if (qualifiers.has("smooth") && !qualifiers.has("out") && (name == "gl_Color" || name == "gl_SecondaryColor"))
        declarations_.smooth_colors.emplace(name);
}

Rewriter::Expression Rewriter::initializer(const Type& type) {
    if (peek() != "{")
        return assignment();
    const Level level(*this);
    const size_t first = at_++;
    std::vector<Expression> elements;
    for (bool more = true; more && peek() != "}"; more = accept(",")) {
        const bool is_member = type.kind == Type::Kind::Struct && elements.size() < type.record->members.size();
        elements.push_back(initializer(is_member ? type.record->members[elements.size()].type : type.indexed()));
    }
    expect("}");
    return aggregate(type, std::move(elements), first);
}

void Rewriter::variable(Qualifiers& qualifiers, Type type) {
    const size_t name_token = at_;
    const std::string_view name = declared_name();
    Symbol symbol{with_array_sizes(type)};
    note_interface(qualifiers, name);
    note_fetch(qualifiers, name_token);
    hide_location(qualifiers, name, symbol.type);
    if (type.innermost().kind == Type::Kind::Subroutine)
        tokens_.replace(name_token, name_token, subroutine_uniform(stage_, name));
    if (const auto unit = qualifiers.value_of("binding"); unit && type.innermost().kind == Type::Kind::Handle)
        initialize_handles(symbol.type, *unit);
    if (accept("=")) {
        Expression initial = initializer(symbol.type);
        settle(initial);
        if (symbol.type.scalars() == 0 && initial.type.kind == Type::Kind::Array)
            symbol.type = initial.type;
        if (qualifiers.has("const")) {
            findings_.has_variable_const |= !initial.is_constant;
            symbol.is_constant = initial.is_constant;
            symbol.value = qualifiers.has_layout("constant_id") ? nullptr : value_as(initial, symbol.type);
            const Symbol* by_default = find(precision_symbol(type));
            symbol.is_highp = qualifiers.has("highp") || (!qualifiers.has("mediump") && !qualifiers.has("lowp") &&
                                                          (by_default == nullptr || by_default->is_highp));
        } else if (in_function_) {
            set_aside({&initial, 1});
        }
        symbol.table = note_table(qualifiers, name_token, symbol, initial);
    } else {
        symbol.implicit_length = implicit_length(qualifiers, name, symbol.type);
    }
    declare(name, std::move(symbol));
}

Signature Rewriter::signature_of(const Function& function) const {
    const auto text = [&](const Range& range) { return tokens_.text_of(range.first, range.last); };
    Signature signature{text(function.result_tokens)};
    for (const Parameter& parameter : function.parameters)
        signature.parameters.push_back(fmt::format("{}tepui_{} {}", text(parameter.before_name),
                                                   signature.parameters.size(), text(parameter.after_name)));
    return signature;
}

void Rewriter::function(Qualifiers& all, const Type& result) {
    Function declared{result, {}, {all.end, at_ - 1}};
    const std::string_view name = tokens_[at_++];
    const Level scope(*this, true);
    expect("(");
    if (peek() == "void" && peek(1) == ")")
        ++at_;
    for (bool more = peek() != ")"; more; more = accept(",")) {
        Qualifiers own = qualifiers();
        Parameter parameter{.keyword = peek(), .is_output = own.has("out") || own.has("inout")};
        parameter.type = type_specifier(own);
        parameter.before_name = {own.first, at_ - 1};
        const std::string_view parameter_name = is_word(peek()) ? declared_name() : "";
        parameter.after_name.first = at_;
        parameter.type = with_array_sizes(parameter.type);
        parameter.after_name.last = at_ - 1;
        declare(parameter_name, {parameter.type});
        declared.parameters.push_back(parameter);
    }
    expect(")");
    skip_attributes();
    note_subroutine(all, name, declared);
    functions_[name].push_back(declared);
    if (accept(";")) {
        if (!in_function_)
            findings_.prototypes.try_emplace(name, at_ - 1, signature_of(declared));
        return;
    }
    declarations_.defined.emplace(name);
    const bool was_in_function = std::exchange(in_function_, true);
    block();
    in_function_ = was_in_function;
}

void Rewriter::precision_statement() {
    if (const std::optional<Type> type = number_type(peek(1)))
        declare(precision_symbol(*type), {.is_highp = peek() == "highp"});
    at_ += 2;
    expect(";");
}

// In a condition, a declaration has no semicolon.
void Rewriter::declaration() {
    skip_attributes();
    if (peek() == "precision" && peek(3) == ";" && accept("precision"))
        return precision_statement();
    Qualifiers all = qualifiers();
    if (stage_declaration(all))
        return;
    if (all.has_layout("buffer_reference"))
        widen_coherence(all.first, all.has("coherent"));
    if (accept(";"))
        return;
    const Type type = type_specifier(all);
    if (!inner_structures_.empty())
        tokens_.surround(all.first, all.first, std::exchange(inner_structures_, {}), "");
    if (all.has("subroutine") && has_subroutines())
        prepare_subroutine(all, type);
    if (is_word(peek()) && peek(1) == "(")
        return function(all, type);
    if (peek() == ",") { // a qualifier for variables that exist
        while (accept(","))
            ++at_;
    } else if (peek() != ";") {
        do
            variable(all, type);
        while (accept(","));
    }
    if (peek() != ")")
        expect(";");
}

} // namespace tepui::glsl

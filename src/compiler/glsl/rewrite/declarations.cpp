// The rewriter's parsing of declarations, and its symbol table. Which words are keywords depends on the version and the
// extensions, so a declaration is recognised by its shape: two words in a row.
#include <algorithm>

#include "compiler/glsl/rewrite/rewriter.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

// Any other word is taken for a qualifier if a type and a name follow it.
constexpr std::string_view common_qualifiers[] = {
    "attribute", "buffer", "centroid", "coherent",      "const",   "flat",     "highp",     "in",       "inout",
    "invariant", "lowp",   "mediump",  "noperspective", "out",     "patch",    "precise",   "readonly", "restrict",
    "sample",    "shared", "smooth",   "uniform",       "varying", "volatile", "writeonly",
};

bool takes_brackets(std::string_view qualifier) {
    return qualifier == "layout" || qualifier == "subroutine" || qualifier.starts_with("spirv_");
}

// The symbol that holds a default precision. No variable can have its name.
std::string_view precision_symbol(const Type& type) {
    if (type.kind == Type::Kind::Array)
        return precision_symbol(*type.element);
    return type.is_number() && !type.is_float() ? "int precision" : "float precision";
}

} // namespace

bool Rewriter::Qualifiers::has(std::string_view word) const {
    return std::find(words.begin(), words.end(), word) != words.end();
}

bool Rewriter::Qualifiers::has_layout(std::string_view name) const {
    return std::find(layout.begin(), layout.end(), name) != layout.end();
}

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

void Rewriter::layout(Qualifiers& qualifiers) {
    expect("(");
    do {
        qualifiers.layout.push_back(to_lower(tokens_[at_++]));
        if (accept("=")) {
            Expression value = conditional();
            settle(value);
        }
    } while (accept(","));
    expect(")");
}

Rewriter::Qualifiers Rewriter::qualifiers() {
    for (Qualifiers all;;) {
        const std::string_view word = peek();
        const Symbol* symbol = find(word);
        if (takes_brackets(word) && peek(1) == "(") {
            if (++at_; word == "layout")
                layout(all);
            else
                at_ = past_brackets(at_);
        } else if (is_word(word) && is_word(peek(1)) && word != "struct" && (symbol == nullptr || !symbol->is_type) &&
                   (is_word(peek(2)) || std::count(std::begin(common_qualifiers), std::end(common_qualifiers), word))) {
            all.words.push_back(tokens_[at_++]);
            if (word == "varying" && stage_ == Stage::Geometry) // as Mesa reads it
                tokens_.replace(at_ - 1, at_ - 1, all.has("in") || peek() == "in" || peek() == "out" ? "" : "out");
            declarations_.has_precise |= word == "precise";
        } else {
            return all;
        }
    }
}

Type Rewriter::with_array_sizes(Type type) {
    if (peek() != "[" || peek(1) == "[")
        return type;
    const Level level(*this);
    uint32_t length = 0;
    if (++at_; peek() != "]") {
        Expression size = conditional();
        settle(size);
        if (size.value && size.type.is_number() && !size.type.is_float())
            length = uint32_t(std::max((*size.value)[0], 0.0));
    }
    expect("]");
    type = with_array_sizes(type);
    return {.kind = Type::Kind::Array, .length = length, .element = &elements_.emplace_back(type)};
}

Type Rewriter::members(Record& record) {
    const Level level(*this);
    Record complete; // so that a wrong source cannot make a structure hold itself
    for (expect("{"); !accept("}"); expect(";")) {
        const Qualifiers all = qualifiers();
        const Type type = type_specifier(all);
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
    }
    record = std::move(complete);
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

Type Rewriter::type_specifier(const Qualifiers& qualifiers) {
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
    const std::string_view name = tokens_[at_++];
    const Symbol* symbol = find(name);
    const size_t sizes = at_;
    const Type type =
        with_array_sizes(symbol != nullptr && symbol->is_type ? symbol->type : number_type(name).value_or(Type{}));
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

void Rewriter::variable(const Qualifiers& qualifiers, Type type) {
    const std::string_view name = declared_name();
    Symbol symbol{with_array_sizes(type)};
    note_interface(qualifiers, name);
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
        }
    }
    declare(name, std::move(symbol));
}

void Rewriter::function(const Type& result) {
    const std::string_view name = tokens_[at_++];
    const Level scope(*this, true);
    Function declared{result};
    expect("(");
    if (peek() == "void" && peek(1) == ")")
        ++at_;
    for (bool more = peek() != ")"; more; more = accept(",")) {
        const Qualifiers all = qualifiers();
        Parameter parameter{.keyword = peek(), .is_output = all.has("out") || all.has("inout")};
        parameter.type = type_specifier(all);
        if (is_word(peek())) {
            const std::string_view parameter_name = declared_name();
            parameter.type = with_array_sizes(parameter.type);
            declare(parameter_name, {parameter.type});
        }
        declared.parameters.push_back(parameter);
    }
    expect(")");
    skip_attributes();
    functions_[name].push_back(std::move(declared));
    if (!accept(";"))
        block();
}

void Rewriter::note_layout(const Qualifiers& qualifiers, size_t first) {
    const auto is_primitive = [](const std::string& name) {
        return name == "points" || name.starts_with("lines") || name.starts_with("triangles");
    };
    if (peek() == "in" && std::ranges::any_of(qualifiers.layout, is_primitive))
        findings_.layouts[peek()] = tokens_.text_of(first, at_) + ";";
    else if ((peek(1) == "gl_FragCoord" || peek(1) == "gl_FragDepth") && peek(2) == ";")
        findings_.layouts[peek(1)] = tokens_.text_of(first, at_ + 2);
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
    const size_t first = at_;
    const Qualifiers all = qualifiers();
    note_layout(all, first);
    if (all.has_layout("buffer_reference"))
        widen_coherence(first, all.has("coherent"));
    if (accept(";"))
        return;
    const Type type = type_specifier(all);
    if (is_word(peek()) && peek(1) == "(")
        return function(type);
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

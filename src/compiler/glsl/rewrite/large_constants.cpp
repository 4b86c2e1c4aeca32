// Keeps large numbers of constants away from glslang's generator. It looks each constant up in a list of all that it
// has made, which is quadratic, and it makes and copies a whole table again for each read with a variable index.
//
// - Such a read goes to a private variable, the table's stand-in, to which repair() gives our value as its initialiser.
//   The table itself ends up inside a function. There glslang checks it, but makes nothing of it.
// - Past the first few hundred, a constant operand becomes a call that repair() replaces with our value.
#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/glsl/rewrite/rewriter.h"

namespace tepui::glsl {
namespace {

constexpr uint64_t least_table_scalars = 64;
constexpr size_t max_shown_literals = 512;

// There are few of these, and a texel offset must stay a constant expression.
bool is_small_integer(const Constant& value) {
    return !value.type.is_float() && value.scalars.size() < 4 &&
           std::ranges::all_of(value.scalars, [](double scalar) { return std::abs(scalar) < literal_index_base; });
}

// A shader may have 16-bit storage without the arithmetic that a replacement would need.
bool can_be_replaced(const Type& type) {
    return type.is_number() && type.scalar != Scalar::Half;
}

} // namespace

// The stand-in is global, so its type must have a name there.
std::optional<Rewriter::Table> Rewriter::table_for(const Type& type, std::string_view precision) const {
    const Type& element = type.innermost();
    const bool is_global_struct = element.kind == Type::Kind::Struct && !element.record->is_local;
    if (type.scalars() < least_table_scalars || element.name.empty() || !(element.is_number() || is_global_struct))
        return std::nullopt;
    if (precision.empty() && tokens_.version().is_es() && element.has_precision())
        precision = "highp";
    return Table{.type = type, .element_type = fmt::format("{} {}", precision, element.name)};
}

// After a variable's initialiser. Returns its table, if it is a constant.
Rewriter::Table* Rewriter::note_table(const Qualifiers& qualifiers, size_t name_token, const Symbol& symbol,
                                      const Expression& initial) {
    const auto precision = std::ranges::find_if(
        qualifiers.words, [](auto word) { return word == "highp" || word == "mediump" || word == "lowp"; });
    const bool has_precision = precision != qualifiers.words.end();
    std::optional<Table> found = table_for(symbol.type, has_precision ? *precision : "");
    if (!found || !initial.is_constant || !qualifiers.layout.empty())
        return nullptr;
    Table& table = tables_.emplace_back(std::move(*found));
    table.name = tokens_[name_token];
    table.value = value_as(initial, symbol.type);
    const bool stands_alone = tokens_[name_token - 1] != "," && peek() == ";" && tokens_[qualifiers.first - 1] != "(";
    if (qualifiers.has("const")) {
        if (!in_function_ && stands_alone && table.value)
            table.declaration = Range{qualifiers.first, at_};
        return table.value || !in_function_ ? &table : nullptr;
    }
    if (!table.value || !stands_alone || qualifiers.words.size() != size_t{has_precision} ||
        (initial.first == initial.last && in_function_))
        return nullptr;
    // A variable that starts as a table is declared twice: as a constant for glslang to check, and as itself.
    const std::string variable = fmt::format("{} {}{}", table.element_type, table.name, table.type.dimensions());
    if (in_function_) {
        tokens_.surround(qualifiers.first, at_ - 1, "{ const ", "; } " + variable + " = " + stand_in(table));
    } else {
        tokens_.surround(qualifiers.first, at_ - 1, fmt::format("void tepui_check_{}_{}() {{ const ", index_, at_),
                         "; } " + variable);
        declarations_.initializers.emplace(table.name, table.value->scalars);
    }
    return nullptr;
}

// A table whose value only glslang knows is at least made only once.
const std::string& Rewriter::stand_in(Table& table) {
    if (!table.stand_in.empty())
        return table.stand_in;
    table.stand_in = fmt::format("tepui_table_{}_{}", index_, stand_ins_++);
    if (table.value)
        declarations_.initializers.emplace(table.stand_in, table.value->scalars);
    const std::string declaration =
        fmt::format("{} {}{}{}{}; ", table.element_type, table.stand_in, table.type.dimensions(),
                    table.value ? "" : " = ", table.value ? "" : table.name);
    tokens_.surround(global_start_, global_start_, declaration, "");
    return table.stand_in;
}

void Rewriter::read_stand_in(Expression& expression) {
    Table& table = *std::exchange(expression.table, nullptr);
    --table.uses;
    tokens_.replace(expression.table_token, expression.table_token, stand_in(table));
    expression.value = nullptr;
    expression.is_in_stand_in = true;
}

// float[](...)[i] becomes (float[](...).length(), stand_in[i]).
void Rewriter::index_unnamed_table(const Expression& whole, size_t last) {
    std::optional<Table> table = whole.type.kind == Type::Kind::Array ? table_for(whole.type, "") : std::nullopt;
    if (!table)
        return;
    table->value = whole.value;
    tokens_.surround(whole.first, whole.last, "(", ".length(), " + stand_in(*table));
    tokens_.surround(last, last, "", ")");
}

// A number that is taken from a table at a constant place is written out, so that the table is not needed for it.
void Rewriter::fold_table_read(Expression& read) {
    if (read.table == nullptr || read.type.kind == Type::Kind::Array || read.type.kind == Type::Kind::Struct)
        return;
    Table& table = *std::exchange(read.table, nullptr);
    if (!read.value || !can_be_replaced(read.type))
        return;
    --table.uses;
    Constant value = *read.value;
    tokens_.replace(read.first, read.last, constant_text(value));
    value.agreement = Agreement::None; // so that settle() restores the precision
    read.value = std::make_shared<Constant>(std::move(value));
}

// A stand-in is a variable, so glslang has to be shown something else that cannot be written.
void Rewriter::refuse_write(const Expression& target) {
    if (target.is_in_stand_in)
        tokens_.surround(target.first, target.last, "(0, ", ")");
}

void Rewriter::set_aside(std::span<Expression> operands) {
    for (Expression& operand : operands) {
        if (operand.table != nullptr)
            read_stand_in(operand);
        if (!operand.value || !can_be_replaced(operand.type) || operand.type.scalar == Scalar::Bool ||
            is_small_integer(*operand.value))
            continue;
        double hash = 0;
        for (const double scalar : operand.value->scalars)
            hash = hash * 1.7 + scalar;
        if (shown_literals_.size() < max_shown_literals)
            shown_literals_.insert(hash);
        if (shown_literals_.contains(hash) || std::isnan(hash))
            continue;
        const std::string keyword = keyword_of(operand.type);
        const std::string name = fmt::format("{}{}_{}", literal_function, index_, keyword);
        declare_once(fmt::format("{0}{1} {2}(const in int a, const in int b, const in int c, const in bool d) "
                                 "{{ return {1}(0); }}",
                                 tokens_.version().is_es() ? "highp " : "", keyword, name));
        // The last argument keeps the user's text, for glslang to check.
        const size_t index = declarations_.literals.size(), base = literal_index_base;
        declarations_.literals.push_back(operand.value->scalars);
        tokens_.surround(
            operand.first, operand.last,
            fmt::format("{}({}, {}, {}, bool(", name, index / base / base, index / base % base, index % base), "))");
    }
}

void Rewriter::hide_unused_tables() {
    for (const Table& table : tables_)
        if (table.declaration && table.uses == 0)
            tokens_.surround(table.declaration->first, table.declaration->last,
                             fmt::format("void tepui_check_{}_{}() {{ ", index_, table.declaration->last), " }");
}

} // namespace tepui::glsl

// A recursive-descent parser that edits the tokens behind it, and builds no tree.
#pragma once

#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "compiler/glsl/rewrite/constants.h"
#include "compiler/glsl/rewrite/rewrite.h"

namespace tepui::glsl {

class Rewriter {
public:
    Rewriter(Tokens& tokens, size_t index, Stage stage, Rules rules, Declarations& declarations)
        : tokens_(tokens), index_(index), stage_(stage), rules_(rules), declarations_(declarations) {}

    Findings run();

private:
    struct Range {
        size_t first = 0, last = 0;
    };

    // A large constant array or structure.
    struct Table {
        std::string_view name;
        Type type;
        std::string element_type; // as text, with its precision
        std::shared_ptr<const Constant> value; // if it is known
        std::optional<Range> declaration; // if that is global, and declares nothing else
        std::string stand_in; // the variable that is read in its place, once there is one
        size_t uses = 0; // that still name the constant
    };

    struct Expression : Range {
        Type type;
        std::shared_ptr<const Constant> value;
        bool is_constant = false; // by GLSL's rules, also where the value is unknown
        bool is_highp = false; // it names a highp constant
        bool has_effects = false;
        // For an l-value: its indices that are not constant, and whether anything else in it has effects.
        std::vector<Range> indices;
        bool base_has_effects = false;
        unsigned depth = 0;
        // For a table or a constant part of it, with the token that names it.
        Table* table = nullptr;
        size_t table_token = 0;
        bool is_in_stand_in = false;
        ImplicitLength* implicit_length = nullptr;
    };

    struct Symbol {
        Type type;
        bool is_type = false;
        bool is_constant = false;
        bool is_highp = false;
        std::shared_ptr<const Constant> value;
        Table* table = nullptr;
        ImplicitLength* implicit_length = nullptr;
    };

    struct Parameter {
        Type type;
        std::string_view keyword;
        bool is_output = false;
        Range before_name, after_name;
    };

    struct Function {
        Type result;
        std::vector<Parameter> parameters;
        Range result_tokens;
    };

    struct Layout {
        std::string name; // in lower case
        std::string text; // with its value
        std::optional<int64_t> value;
    };

    struct Qualifiers {
        size_t first = 0, end = 0;
        std::vector<std::string_view> words;
        std::vector<Layout> layout;
        std::vector<Range> layout_tokens;
        std::optional<Range> subroutine_list; // subroutine(...)

        bool has(std::string_view word) const;
        bool has_layout(std::string_view name) const;
        std::optional<int64_t> value_of(std::string_view name) const;
    };

    // A level of the parser's recursion, and with `is_scope` of the symbol table.
    class Level {
    public:
        explicit Level(Rewriter& rewriter, bool is_scope = false);
        ~Level();

    private:
        Rewriter& rewriter_;
        size_t symbols_;
    };

    // statements.cpp
    std::string_view peek(size_t ahead = 0) const { return tokens_[at_ + ahead]; }
    bool accept(std::string_view token);
    void expect(std::string_view token);
    [[noreturn]] void give_up() const;
    // The position after the bracket that closes the one at `open`.
    size_t past_brackets(size_t open) const;
    void skip_attributes();
    void statement();
    void scoped_statement();
    void block();
    void if_statement();
    void loop(std::string_view keyword);
    void declaration_or_expression();

    bool has_extension(std::string_view name) const { return tokens_.extensions().contains(name); }

    // qualifiers.cpp
    static bool takes_brackets(std::string_view qualifier);
    Qualifiers qualifiers();
    void layout(Qualifiers& qualifiers);
    void replace_word(const Qualifiers& qualifiers, std::string_view word, std::string_view text);
    void drop_layouts(Qualifiers& qualifiers, const std::vector<std::string_view>& names);
    // Returns whether it has read the whole declaration.
    bool stage_declaration(Qualifiers& qualifiers);
    void note_layout(const Qualifiers& qualifiers);

    // declarations.cpp
    const Symbol* find(std::string_view name) const;
    void declare(std::string_view name, Symbol symbol);
    bool starts_declaration() const;
    void declaration();
    void precision_statement();
    Type type_specifier(Qualifiers& qualifiers);
    // The type that the word at `token` names, if the rewriter knows it.
    std::optional<Type> named_type(size_t token, Qualifiers& qualifiers);
    std::string_view declared_name();
    Type member_type(Qualifiers& qualifiers);
    // Returns whether it has read a member.
    bool drop_layer_member();
    Type members(Record& record);
    Type interface_block(const Qualifiers& qualifiers);
    Type with_array_sizes(Type type);
    void variable(Qualifiers& qualifiers, Type type);
    void note_interface(const Qualifiers& qualifiers, std::string_view name);
    void function(Qualifiers& all, const Type& result);
    Signature signature_of(const Function& function) const;
    Expression initializer(const Type& type);

    // expressions.cpp
    Expression expression();
    Expression assignment();
    Expression conditional();
    Expression binary(int least_precedence);
    Expression unary();
    Expression postfix(Expression base);
    Expression primary();
    Expression named_value(size_t token, const Symbol* symbol);
    Expression element(Expression base);
    Expression field(Expression base);
    Expression method(std::string_view name, Expression base);
    static Type arithmetic_type(std::span<const Expression> operands);
    // An expression from `first` to the last token read. If it has no value, the operands are settled.
    Expression combine(size_t first, std::span<Expression> operands, const Type& type, Folded value = {});
    static std::shared_ptr<const Constant> value_as(const Expression& expression, const Type& type);

    // calls.cpp
    Expression call(std::string_view name, size_t first);
    Expression built_in_call(std::string_view name, size_t first, std::vector<Expression> all);
    Expression constructor(const Type& type, size_t first);
    Expression aggregate(Type type, std::vector<Expression> elements, size_t first);
    std::vector<Expression> arguments();

    // workarounds.cpp
    void settle(Expression& expression, bool glslang_folds_it = true);
    void check_size(const Expression& operand) const;
    void advance_reference(const Expression& target, size_t op, const Expression& amount);
    void widen_coherence(size_t first, bool is_coherent);
    void fix_output_indices(const Expression& call, std::span<const Expression> arguments,
                            std::span<const Function* const> overloads);
    void fix_built_in_call(std::string_view name, const Expression& call, std::span<const Expression> arguments);
    void hide_location(Qualifiers& qualifiers, std::string_view name, const Type& type);
    ImplicitLength* implicit_length(const Qualifiers& qualifiers, std::string_view name, const Type& type);
    bool use_core_name(size_t token);
    void mark_vector_shadow(const Expression& call);
    std::string hoist_indices(const Expression& target);
    std::string temporary(std::string_view keyword);
    void declare_once(const std::string& text);

    // large_constants.cpp
    std::optional<Table> table_for(const Type& type, std::string_view precision) const;
    Table* note_table(const Qualifiers& qualifiers, size_t name_token, const Symbol& symbol, const Expression& initial);
    const std::string& stand_in(Table& table);
    void read_stand_in(Expression& expression);
    void index_unnamed_table(const Expression& whole, size_t last);
    void fold_table_read(Expression& read);
    void refuse_write(const Expression& target);
    // For operands of what is not a constant expression.
    void set_aside(std::span<Expression> operands);
    void hide_unused_tables();

    // subroutines.cpp
    bool has_subroutines() const;
    void prepare_subroutine(Qualifiers& qualifiers, const Type& type);
    void note_subroutine(Qualifiers& qualifiers, std::string_view name, const Function& function);
    Expression call_subroutine(const Expression& uniform);

    // bindless.cpp
    std::optional<Type> handle_type(size_t token, Qualifiers& qualifiers);
    void initialize_handles(const Type& type, int64_t first_unit);
    void resolve_handle(const Expression& handle, bool only_writes);

    // added_built_ins.cpp
    void note_fetch(Qualifiers& qualifiers, size_t name_token);
    void use_added_variable(size_t token, bool is_declared);

    Tokens& tokens_;
    size_t index_;
    Stage stage_;
    Rules rules_;
    Declarations& declarations_;
    Findings findings_;

    size_t at_ = 0;
    unsigned depth_ = 0;
    size_t global_start_ = 0; // of the declaration or function that is being read
    bool in_function_ = false;
    bool has_doubles_ = false;
    std::string moved_sizes_; // from the type of this declaration to its names
    std::string inner_structures_; // the definitions that go before this declaration
    bool is_dead_ = false; // in a branch that a constant condition rules out
    size_t cases_ = 0; // of the innermost switch
    std::unordered_map<std::string_view, std::vector<Symbol>> symbols_; // the last of a name is visible
    std::vector<std::string_view> declared_;
    std::unordered_map<std::string_view, std::vector<Function>> functions_;
    std::unordered_map<std::string_view, Record*> references_;
    std::deque<Record> records_;
    std::deque<Type> elements_;
    std::set<std::string> added_declarations_;
    std::set<std::string> handle_declarations_; // which Type::name points into
    std::deque<Table> tables_;
    size_t stand_ins_ = 0;
    std::unordered_set<double> shown_literals_; // a hash of each
};

} // namespace tepui::glsl

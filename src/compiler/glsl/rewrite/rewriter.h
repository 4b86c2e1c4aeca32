// A recursive-descent parser that edits the tokens behind it, and builds no tree.
#pragma once

#include <memory>
#include <unordered_map>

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
    };

    struct Symbol {
        Type type;
        bool is_type = false;
        bool is_constant = false;
        bool is_highp = false;
        std::shared_ptr<const Constant> value;
    };

    struct Parameter {
        Type type;
        std::string_view keyword;
        bool is_output = false;
    };

    struct Function {
        Type result;
        std::vector<Parameter> parameters;
    };

    struct Qualifiers {
        std::vector<std::string_view> words;
        std::vector<std::string> layout; // in lower case

        bool has(std::string_view word) const;
        bool has_layout(std::string_view name) const;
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

    // declarations.cpp
    const Symbol* find(std::string_view name) const;
    void declare(std::string_view name, Symbol symbol);
    bool starts_declaration() const;
    void declaration();
    void note_layout(const Qualifiers& qualifiers, size_t first);
    void precision_statement();
    Qualifiers qualifiers();
    void layout(Qualifiers& qualifiers);
    Type type_specifier(const Qualifiers& qualifiers);
    std::string_view declared_name();
    Type members(Record& record);
    Type interface_block(const Qualifiers& qualifiers);
    Type with_array_sizes(Type type);
    void variable(const Qualifiers& qualifiers, Type type);
    void note_interface(const Qualifiers& qualifiers, std::string_view name);
    void function(const Type& result);
    Expression initializer(const Type& type);

    // expressions.cpp
    Expression expression();
    Expression assignment();
    Expression conditional();
    Expression binary(int least_precedence);
    Expression unary();
    Expression postfix(Expression base);
    Expression primary();
    Expression element(Expression base);
    Expression field(Expression base);
    Expression call(std::string_view name, size_t first);
    Expression constructor(const Type& type, size_t first);
    Expression aggregate(Type type, std::vector<Expression> elements, size_t first);
    std::vector<Expression> arguments();
    // An expression from `first` to the last token read. If it has no value, the operands are settled.
    Expression combine(size_t first, std::span<Expression> operands, const Type& type, Folded value = {});
    static std::shared_ptr<const Constant> value_as(const Expression& expression, const Type& type);

    // workarounds.cpp
    void settle(Expression& expression, bool glslang_folds_it = true);
    void check_size(const Expression& operand) const;
    void advance_reference(const Expression& target, size_t op, const Expression& amount);
    void widen_coherence(size_t first, bool is_coherent);
    void fix_output_indices(const Expression& call, std::span<const Expression> arguments,
                            std::span<const Function* const> overloads);
    void fix_built_in_call(std::string_view name, const Expression& call, std::span<const Expression> arguments);
    bool use_core_name(size_t token);
    void mark_vector_shadow(const Expression& call);
    std::string hoist_indices(const Expression& target);
    std::string temporary(std::string_view keyword);
    void declare_once(const std::string& text);

    Tokens& tokens_;
    size_t index_;
    Stage stage_;
    Rules rules_;
    Declarations& declarations_;
    Findings findings_;

    size_t at_ = 0;
    unsigned depth_ = 0;
    std::string moved_sizes_; // from the type of this declaration to its names
    bool is_dead_ = false; // in a branch that a constant condition rules out
    size_t cases_ = 0; // of the innermost switch
    std::unordered_map<std::string_view, std::vector<Symbol>> symbols_; // the last of a name is visible
    std::vector<std::string_view> declared_;
    std::unordered_map<std::string_view, std::vector<Function>> functions_;
    std::unordered_map<std::string_view, Record*> references_;
    std::deque<Record> records_;
    std::deque<Type> elements_;
    std::set<std::string> added_declarations_;
};

} // namespace tepui::glsl

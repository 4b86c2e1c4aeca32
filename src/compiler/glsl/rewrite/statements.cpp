// The rewriter's entry, its basic steps over tokens, and its parsing of statements. Where it meets syntax that it does
// not know it stops editing, and leaves the verdict to glslang.
#include <utility>

#include "compiler/glsl/extensions.h"
#include "compiler/glsl/rewrite/rewriter.h"
#include "util/text.h"

namespace tepui::glsl {

Error parser_depth_error(const Place& place) {
    return {ErrorKind::Limit,
            fmt::format("brackets and statements are nested deeper than the {} states of glslang's parser",
                        max_parser_depth),
            place};
}

Findings rewrite(Tokens& tokens, size_t index, Stage stage, Rules rules, Declarations& declarations) {
    return Rewriter(tokens, index, stage, rules, declarations).run();
}

Findings Rewriter::run() {
    for (size_t i = 0; i < tokens_.size(); ++i) {
        const std::string_view token = tokens_[i];
        if (tokens_[i + 1] == "<" && (token == "coopmat" || token.ends_with("coopmatNV")))
            fail_at(tokens_.place(i), ErrorKind::Unsupported, "cooperative matrices are not supported");
        if (token[0] == 'd' || token.starts_with("f64") || token == "float64_t")
            has_doubles_ |= number_type(token).has_value();
        has_doubles_ |= !is_word(token) && (token.ends_with("lf") || token.ends_with("LF"));
    }
    try {
        while (at_ < tokens_.size()) {
            global_start_ = at_;
            if (accept(";")) // GLSL 4.60 allows it, and so does Mesa at every version
                tokens_.replace(at_ - 1, at_ - 1, "");
            else
                declaration();
        }
        hide_unused_tables();
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::InvalidInput)
            throw;
        findings_.unread = Error(ErrorKind::Unsupported, error.what(), error.place());
    }
    return findings_;
}

Rewriter::Level::Level(Rewriter& rewriter, bool is_scope)
    : rewriter_(rewriter), symbols_(is_scope ? rewriter.declared_.size() : SIZE_MAX) {
    if (++rewriter.depth_ > max_parser_depth)
        throw parser_depth_error(rewriter.tokens_.place(rewriter.at_));
}

Rewriter::Level::~Level() {
    --rewriter_.depth_;
    for (; rewriter_.declared_.size() > symbols_; rewriter_.declared_.pop_back())
        rewriter_.symbols_[rewriter_.declared_.back()].pop_back();
}

bool Rewriter::accept(std::string_view token) {
    const bool found = peek() == token;
    at_ += found ? 1 : 0;
    return found;
}

void Rewriter::expect(std::string_view token) {
    if (!accept(token))
        give_up();
}

void Rewriter::give_up() const {
    fail_at(tokens_.place(at_), ErrorKind::InvalidInput, "'{}' : this syntax is not supported", peek());
}

size_t Rewriter::past_brackets(size_t open) const {
    size_t at = open;
    for (size_t depth = 0; at < tokens_.size() && (at == open || depth > 0); ++at)
        depth += tokens_[at] == "(" || tokens_[at] == "[" ? 1 : tokens_[at] == ")" || tokens_[at] == "]" ? -1 : 0;
    return at;
}

void Rewriter::skip_attributes() {
    while (peek() == "[" && peek(1) == "[") {
        const size_t first = std::exchange(at_, past_brackets(at_));
        // nir's control flow always reconverges, and older glslang lacks the attribute.
        if (at_ == first + 5 && tokens_[first + 2] == "maximally_reconverges" && has_extension(maximal_reconvergence))
            tokens_.replace(first, at_ - 1, "");
    }
}

void Rewriter::scoped_statement() {
    const Level scope(*this, true);
    statement();
}

void Rewriter::block() {
    const Level scope(*this, true);
    expect("{");
    while (!accept("}"))
        statement();
}

void Rewriter::declaration_or_expression() {
    if (starts_declaration())
        return declaration();
    if (peek() != ";") {
        Expression whole = expression();
        settle(whole);
    }
    if (peek() != ")")
        expect(";");
}

void Rewriter::if_statement() {
    expect("(");
    Expression condition = expression();
    settle(condition);
    expect(")");
    const bool was_dead = is_dead_;
    is_dead_ = was_dead || (condition.value && (*condition.value)[0] == 0);
    scoped_statement();
    is_dead_ = was_dead || (condition.value && (*condition.value)[0] != 0);
    if (accept("else"))
        scoped_statement();
    is_dead_ = was_dead;
}

void Rewriter::loop(std::string_view keyword) {
    const Level scope(*this, true);
    if (keyword == "do") {
        const size_t first = at_;
        const bool has_braces = peek() == "{";
        scoped_statement();
        if (!has_braces) // glslang would let the condition see what the body declares
            tokens_.surround(first, at_ - 1, "{ ", " }");
        expect("while");
    }
    expect("(");
    while (!accept(")"))
        declaration_or_expression();
    if (keyword == "do")
        expect(";");
    else
        statement();
}

void Rewriter::statement() {
    skip_attributes();
    const std::string_view keyword = peek();
    if (keyword == "{") {
        block();
    } else if (accept("for") || accept("while") || accept("do")) {
        loop(keyword);
    } else if (accept("if")) {
        if_statement();
    } else if (accept("switch")) {
        expect("(");
        declaration_or_expression();
        expect(")");
        const size_t outer_cases = std::exchange(cases_, 0);
        scoped_statement();
        cases_ = outer_cases;
    } else if (accept("case")) {
        Expression label = expression();
        settle(label);
        if (++cases_ > max_switch_cases)
            fail_at(tokens_.place(at_), ErrorKind::Limit, "a switch has more than the limit of {} cases",
                    max_switch_cases);
        expect(":");
    } else if (accept("default")) {
        expect(":");
    } else {
        // break, continue and discard pass for names
        if (!accept("return") || peek() == ";")
            return declaration_or_expression();
        Expression result = expression();
        settle(result);
        set_aside({&result, 1});
        expect(";");
    }
}

} // namespace tepui::glsl

// The tokens of an assembly program, read one at a time. Every error is placed at the line of the token at hand.
#pragma once

#include <optional>

#include "compiler/glsl/glsl.h"
#include "util/error.h"

namespace tepui::arb {

class Scanner {
public:
    explicit Scanner(const glsl::Source& source);

    // Past the end, these are empty.
    std::string_view peek(size_t ahead = 0) const {
        return next_ + ahead < tokens_.size() ? tokens_[next_ + ahead].text : "";
    }
    std::string_view take();
    // Takes the next token if it is this one.
    bool accept(std::string_view text);
    void expect(std::string_view text);
    std::string take_name();
    // Takes a whole number below `limit`.
    uint32_t take_index(uint32_t limit);
    bool at_number() const;
    // With its sign.
    float take_float();

    uint32_t line() const { return tokens_[std::min(next_, tokens_.size() - 1)].line; }
    [[noreturn]] void refuse(const std::string& complaint, ErrorKind kind = ErrorKind::InvalidInput) const;

private:
    struct Token {
        std::string_view text;
        uint32_t line = 0;
    };

    [[noreturn]] void refuse_token(std::string_view expected) const;

    const glsl::Source& source_;
    std::vector<Token> tokens_; // the last is empty
    size_t next_ = 0;
};

// The positions of a swizzle's or a write mask's letters, as "xyzw" spells them. Nothing, if `text` is neither.
std::optional<std::string> components_of(std::string_view text);

} // namespace tepui::arb

// A source after glslang's preprocessor, as tokens that can be edited, and printed again for glslang's parser.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/glsl/glsl.h"
#include "compiler/glsl/version.h"
#include "util/error.h"

namespace tepui::glsl {

// The name under which glslang's preprocessor knows the source itself.
inline constexpr const char* source_label = "tepui-source";

// Where each line of the printed texts came from. Every source of a stage has lines of its own.
struct LineTable {
    struct Line {
        uint32_t file = 0;
        uint32_t number = 0;
        std::string text;
    };

    std::vector<std::string> files;
    std::vector<Line> lines{1}; // they count from 1

    // Past the end, it is the last line.
    const Line& at(size_t line) const { return lines[std::min(line, lines.size() - 1)]; }
};

class Tokens {
public:
    // `text` is the preprocessor's output, from the source's first line on.
    Tokens(std::string text, const Source& source, Version version);
    Tokens(const Tokens&) = delete;
    Tokens& operator=(const Tokens&) = delete;

    const Version& version() const { return version_; }
    const Extensions& extensions() const { return extensions_; }
    bool has_invariant_pragma() const { return has_invariant_pragma_; }

    size_t size() const { return tokens_.size(); }
    // Past the end, it is empty.
    std::string_view operator[](size_t index) const { return index < size() ? tokens_[index].text : ""; }
    Place place(size_t index) const;

    // Ranges include their last token.
    std::string text_of(size_t first, size_t last) const;
    void replace(size_t first, size_t last, std::string text);
    void surround(size_t first, size_t last, std::string_view before, std::string_view after);
    // Adds a global declaration before the source's own.
    void declare(const std::string& text);
    // Adds an #extension line before the source's own.
    void enable(std::string_view extension);

    std::string print(const Version& version, LineTable& table) const;

private:
    struct Token {
        std::string_view text;
        uint32_t file = 0;
        uint32_t line = 0;
    };
    struct Directive {
        size_t before = 0; // the next token
        Token line;
    };

    void read_directive(std::string_view text, Token& position, uint32_t first_line);
    std::string_view keep(std::string text) { return texts_.emplace_back(std::move(text)); }

    Version version_;
    Extensions extensions_;
    bool has_invariant_pragma_ = false;
    std::deque<std::string> texts_;
    std::vector<std::string> files_;
    uint32_t line_offset_ = 0; // that a #line directive's number gets
    std::vector<Token> tokens_;
    std::vector<Directive> directives_;
    std::string declarations_;
};

inline bool is_word(std::string_view token) {
    return !token.empty() && (std::isalpha(static_cast<unsigned char>(token[0])) != 0 || token[0] == '_');
}

} // namespace tepui::glsl

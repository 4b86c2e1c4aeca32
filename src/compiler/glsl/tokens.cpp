// Splits the preprocessor's output into tokens, and prints them again after the edits. Each printed line has an entry
// in a LineTable, so glslang's messages and its OpLine instructions can be traced to the user's file and line.
#include "compiler/glsl/tokens.h"

#include <algorithm>

#include "compiler/glsl/extensions.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

size_t end_of_word(const char* text, size_t at) {
    while (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_')
        ++at;
    return at;
}

size_t number_length(const char* text) {
    size_t at = end_of_word(text, 0);
    if (text[0] == '0' && (text[1] == 'x' || text[1] == 'X'))
        return at;
    // An integer and its swizzle may have been printed with nothing between them.
    if (text[at] == '.' && std::string_view("xrs").find(text[at + 1]) == std::string_view::npos)
        at = end_of_word(text, at + 1);
    if ((text[at - 1] == 'e' || text[at - 1] == 'E') && (text[at] == '+' || text[at] == '-'))
        at = end_of_word(text, at + 1);
    return at;
}

// The preprocessor has resolved a string's escapes, so its end is the quote that ends an argument.
size_t string_length(std::string_view text) {
    size_t end = text.find('"', 1);
    while (end != std::string_view::npos && text.find_first_not_of(" \n", end + 1) != text.find_first_of(",)]", end))
        end = text.find('"', end + 1);
    return end == std::string_view::npos ? 1 : end + 1;
}

std::string with_escapes(std::string_view string) {
    std::string result = "\"";
    for (const char c : string.substr(1, string.size() - 2))
        result += c == '\n' ? "\\n" : c == '\r' ? "\\r" : c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    return result + '"';
}

// `text` is followed by a null character.
size_t token_length(std::string_view text) {
    const char* at = text.data();
    if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1])))
        return number_length(at);
    if (is_word(text))
        return end_of_word(at, 0);
    if (at[0] == '"')
        return string_length(text);
    if (at[1] == at[0] && std::string_view("+-<>&|^:").find(at[0]) != std::string_view::npos)
        return (at[0] == '<' || at[0] == '>') && at[2] == '=' ? 3 : 2;
    return at[1] == '=' && std::string_view("+-*/%<>=!&|^").find(at[0]) != std::string_view::npos ? 2 : 1;
}

uint32_t index_of(std::vector<std::string>& names, std::string_view name) {
    const auto index = uint32_t(std::find(names.begin(), names.end(), name) - names.begin());
    if (index == names.size())
        names.emplace_back(name);
    return index;
}

} // namespace

Tokens::Tokens(std::string text, const Source& source, Version version)
    : version_(std::move(version)), files_{source.name}, line_offset_(source.first_line - 1) {
    Token position{{}, 0, source.first_line};
    for (std::string_view rest = keep(std::move(text)); !rest.empty();) {
        size_t length = 1;
        if (rest[0] == '\n') {
            ++position.line;
        } else if (rest[0] == '#') {
            length = std::min(rest.find('\n'), rest.size());
            read_directive(rest.substr(0, length), position, source.first_line);
        } else if (rest[0] != ' ') {
            length = token_length(rest);
            position.text =
                rest[0] == '"' && length > 1 ? keep(with_escapes(rest.substr(0, length))) : rest.substr(0, length);
            if (position.text == "int" && (*this)[size() - 1] == "unsigned" &&
                extensions_.contains("GL_EXT_gpu_shader4"))
                tokens_.back().text = "uint";
            else
                tokens_.push_back(position);
        }
        rest.remove_prefix(length);
    }
}

void Tokens::read_directive(std::string_view text, Token& position, uint32_t first_line) {
    const std::vector<std::string_view> words = split_words(text.substr(1), " :");
    if (words.size() < 2 || words[0] == "version")
        return;
    if (words[0] == "line") {
        if (words.size() > 2) {
            const size_t quote = text.find('"');
            const std::string_view name = quote == text.npos ? "" : text.substr(quote + 1, text.size() - quote - 2);
            position.file = name.empty() || name == source_label ? 0 : index_of(files_, name);
            line_offset_ = name == source_label ? first_line - 1 : 0;
        }
        // The directive's own end adds one. Old versions give the number to its line, and not to the next.
        position.line = uint32_t(parse_integer(words[1]).value_or(0)) + line_offset_ - version_.at_least(330, 100);
        return;
    }
    position.text = text;
    if (words[0] == "extension") {
        if (words.back() != "disable")
            extensions_.emplace(words[1]);
        // The preprocessor has checked that what is required is there.
        const std::string behaviour(words.back() == "require" ? "enable" : words.back());
        position.text = keep("#extension " + std::string(glslang_extension_name(words[1])) + " : " + behaviour);
    } else if (words[1].starts_with("STDGL")) { // glslang prints a pragma's words with nothing between them
        const std::string_view rest = text.substr(text.find("STDGL") + 5);
        has_invariant_pragma_ |= split_words(rest, " ()") == std::vector<std::string_view>{"invariant", "all"};
        position.text = keep("#pragma STDGL " + std::string(rest));
    }
    directives_.push_back({tokens_.size(), position});
}

Place Tokens::place(size_t index) const {
    if (tokens_.empty())
        return {files_[0]};
    const Token& token = tokens_[std::min(index, size() - 1)];
    return {files_[token.file], token.line};
}

std::string Tokens::text_of(size_t first, size_t last) const {
    std::string text;
    for (size_t i = first; i <= last; ++i)
        text.append(tokens_[i].text) += ' ';
    return text;
}

void Tokens::replace(size_t first, size_t last, std::string text) {
    for (size_t i = first; i <= last; ++i)
        tokens_[i].text = {};
    tokens_[first].text = keep(std::move(text));
}

void Tokens::surround(size_t first, size_t last, std::string_view before, std::string_view after) {
    replace(first, first, std::string(before).append(tokens_[first].text));
    replace(last, last, std::string(tokens_[last].text).append(after));
}

void Tokens::declare(const std::string& text) {
    declarations_ += text + ' ';
}

void Tokens::enable(std::string_view extension) {
    if (extensions_.emplace(extension).second)
        directives_.insert(directives_.begin(),
                           {0, {keep(fmt::format("#extension {} : enable", extension)), 0, tokens_[0].line}});
}

std::string Tokens::print(const Version& version, LineTable& table) const {
    const size_t start = std::max<size_t>(table.lines.size(), 2);
    std::vector<uint32_t> files;
    files.reserve(files_.size());
    for (const std::string& name : files_)
        files.push_back(index_of(table.files, name));
    table.lines.resize(start);
    bool ends_line = true;
    const auto add = [&](const Token& token, bool is_directive) {
        const LineTable::Line& last = table.lines.back();
        if (ends_line || is_directive || last.file != files[token.file] || last.number != token.line)
            table.lines.push_back({files[token.file], token.line});
        table.lines.back().text.append(token.text) += ' ';
        ends_line = is_directive;
    };
    auto directive = directives_.begin();
    for (size_t i = 0; i <= size(); ++i) {
        for (; directive != directives_.end() && directive->before == i; ++directive)
            add(directive->line, true);
        if (i == 0 && !declarations_.empty())
            add({declarations_, tokens_[0].file, tokens_[0].line}, false);
        if (i < size())
            add(tokens_[i], false);
    }
    std::string text = fmt::format("#version {} {}", version.number, version.profile);
    text.append(start - 1, '\n');
    for (size_t line = start; line < table.lines.size(); ++line)
        text.append(table.lines[line].text) += '\n';
    return text;
}

} // namespace tepui::glsl

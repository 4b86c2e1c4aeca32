// A dot is a token of its own, a part of a number or half of a range, as in "program.local[0..3]" and "{.5}.x".
#include "compiler/arb/scanner.h"

#include <cfloat>
#include <cmath>

#include "util/text.h"

namespace tepui::arb {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view word_letters = "0123456789_$abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

bool is_one_of(std::string_view text, size_t at, std::string_view letters) {
    return at < text.size() && letters.find(text[at]) != std::string_view::npos;
}

size_t skip(std::string_view text, size_t from, std::string_view letters) {
    return std::min(text.find_first_not_of(letters, from), text.size());
}

bool starts_number(std::string_view text) {
    return is_one_of(text, text.starts_with('.') ? 1 : 0, digits);
}

size_t number_length(std::string_view text) {
    size_t end = skip(text, 0, digits);
    if (is_one_of(text, end, "D")) // a texture target
        return end + 1;
    if (is_one_of(text, end, ".") && !is_one_of(text, end + 1, ".xyzwrgba"))
        end = skip(text, end + 1, digits);
    const size_t exponent = end + (is_one_of(text, end + 1, "+-") ? 2 : 1);
    return is_one_of(text, end, "eE") && is_one_of(text, exponent, digits) ? skip(text, exponent, digits) : end;
}

size_t token_length(std::string_view text) {
    if (text.starts_with("!!"))
        return skip(text, skip(text, 2, word_letters), ".0123456789");
    if (starts_number(text))
        return number_length(text);
    return text.starts_with("..") ? 2 : std::max<size_t>(skip(text, 0, word_letters), 1);
}

} // namespace

Scanner::Scanner(const glsl::Source& source) : source_(source) {
    if (source.text.size() > glsl::max_source_bytes)
        fail_at({source.name, source.first_line}, ErrorKind::Limit, "the program is over the limit of {} bytes",
                glsl::max_source_bytes);
    uint32_t number = source.first_line;
    for (const std::string_view line : split(source.text, '\n')) {
        for (std::string_view rest = trim(line.substr(0, line.find('#'))); !rest.empty();) {
            tokens_.push_back({rest.substr(0, token_length(rest)), number});
            rest = trim(rest.substr(tokens_.back().text.size()));
        }
        ++number;
    }
    tokens_.push_back({"", tokens_.empty() ? source.first_line : tokens_.back().line});
}

std::string_view Scanner::take() {
    if (peek().empty())
        refuse("the program stops before its END");
    return tokens_[next_++].text;
}

bool Scanner::accept(std::string_view text) {
    const bool found = peek() == text;
    next_ += found ? 1 : 0;
    return found;
}

void Scanner::expect(std::string_view text) {
    if (!accept(text))
        refuse_token(fmt::format("'{}'", text));
}

std::string Scanner::take_name() {
    if (!is_one_of(peek(), 0, word_letters) || at_number())
        refuse_token("a name");
    return std::string(take());
}

uint32_t Scanner::take_index(uint32_t limit) {
    const int64_t index = parse_integer(peek()).value_or(-1);
    if (index < 0 || index >= limit)
        refuse_token(fmt::format("a whole number below {}", limit));
    take();
    return uint32_t(index);
}

bool Scanner::at_number() const {
    return starts_number(peek());
}

float Scanner::take_float() {
    const double sign = !accept("+") && accept("-") ? -1 : 1;
    const std::optional<double> value = at_number() ? parse_float(peek()) : std::nullopt;
    if (!value)
        refuse_token("a number");
    take();
    return float(sign * std::min<double>(*value, FLT_MAX));
}

void Scanner::refuse(const std::string& complaint, ErrorKind kind) const {
    throw Error(kind, complaint, {source_.name, line()});
}

void Scanner::refuse_token(std::string_view expected) const {
    refuse(peek().empty() ? fmt::format("expected {} before the program's end", expected)
                          : fmt::format("expected {}, not '{}'", expected, peek()));
}

std::optional<std::string> components_of(std::string_view text) {
    for (const std::string_view letters : {"xyzw", "rgba"}) {
        if (text.empty() || text.size() > 4 || skip(text, 0, letters) != text.size())
            continue;
        std::string components;
        for (const char letter : text)
            components += "xyzw"[letters.find(letter)];
        return components;
    }
    return std::nullopt;
}

} // namespace tepui::arb

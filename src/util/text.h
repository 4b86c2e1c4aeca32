// Formatting, and the pieces that every parser of user text shares.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>

namespace tepui {

template <typename... Arguments>
void append_format(std::string& out, fmt::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
    out += fmt::vformat(pattern, fmt::make_format_args(arguments...));
}

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// Every field between separators, empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);
// The runs of characters between blanks.
std::vector<std::string_view> split_words(std::string_view text, std::string_view blanks = " \t\r\n");
// The text without a leading byte-order mark and with every line ending as '\n'.
std::string normalize_text(std::string_view text);

// The whole of `text` as a decimal or 0x-prefixed integer, with an optional sign.
std::optional<int64_t> parse_integer(std::string_view text);
// The whole of `text` as a decimal float, "inf" or "nan", with an optional sign, in any locale.
std::optional<double> parse_float(std::string_view text);

} // namespace tepui

// Printing for the programs; the library itself never prints. Unlike fmt::print, these do not throw when a write fails,
// so that a command can still save its other results. It looks at the stream's error flag when it ends.
#pragma once

#include <cstdio>
#include <string>

#include <fmt/core.h>

namespace tepui {

template <typename... Arguments>
void print_to(std::FILE* stream, fmt::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
    const std::string text = fmt::vformat(pattern, fmt::make_format_args(arguments...));
    std::fwrite(text.data(), 1, text.size(), stream);
}

template <typename... Arguments>
void print_out(fmt::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
    print_to<Arguments...>(stdout, pattern, arguments...);
}

} // namespace tepui

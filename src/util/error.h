// The one exception that tepui throws. Entry points catch it and hand it on as a value.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include <fmt/core.h>

namespace tepui {

enum class ErrorKind : uint8_t {
    Usage, // the request itself is wrong: an unknown target, stress mode or pass
    InvalidInput, // a file is missing, damaged or breaks its language's rules
    Unsupported, // valid input that needs a feature which the target lacks
    Limit, // valid input past a stated limit
    Fault, // a simulator stopped the run
    Internal, // a bug in tepui, such as a checker's complaint
};

// Where in the user's input something stands. Line and column count from 1; 0 is unknown.
struct Place {
    std::string file;
    uint32_t line = 0;
    uint32_t column = 0;
};

class Error : public std::runtime_error {
public:
    Error(ErrorKind kind, const std::string& message, Place place = {});

    ErrorKind kind() const { return kind_; }
    const Place& place() const { return place_; }
    // "file:line:column: message", without the parts that are unknown.
    std::string describe() const;
    // The same error, placed in `file` unless it already names one.
    Error in_file(const std::string& file) const;

private:
    ErrorKind kind_;
    Place place_;
};

[[noreturn, gnu::cold]] void throw_formatted(const Place& place, ErrorKind kind, fmt::string_view pattern,
                                             fmt::format_args arguments);

// Both throw an Error. They stay out of line, so that a check costs its caller only a test and a jump.
template <typename... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail_at(const Place& place, ErrorKind kind,
                                                    fmt::format_string<const Arguments&...> pattern,
                                                    const Arguments&... arguments) {
    throw_formatted(place, kind, pattern, fmt::make_format_args(arguments...));
}

template <typename... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind, fmt::format_string<const Arguments&...> pattern,
                                                 const Arguments&... arguments) {
    throw_formatted({}, kind, pattern, fmt::make_format_args(arguments...));
}

[[noreturn, gnu::cold]] void fail_check(const char* condition, const char* function);

} // namespace tepui

// An invariant of tepui's own. It stays on in every build, and throws because the library never aborts.
#define TEPUI_CHECK(condition) (__builtin_expect(!(condition), 0) ? ::tepui::fail_check(#condition, __func__) : void())

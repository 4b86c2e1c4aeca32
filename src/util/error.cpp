// Messages are formatted here, out of line, so that each place which can fail holds only a call.
#include "util/error.h"

#include "util/text.h"

namespace tepui {

Error::Error(ErrorKind kind, const std::string& message, Place place)
    : std::runtime_error(message), kind_(kind), place_(std::move(place)) {}

std::string Error::describe() const {
    std::string prefix = place_.file;
    if (place_.line != 0)
        append_format(prefix, fmt::runtime(prefix.empty() ? "line {}" : ":{}"), place_.line);
    if (place_.line != 0 && place_.column != 0)
        append_format(prefix, ":{}", place_.column);
    return prefix.empty() ? what() : prefix + ": " + what();
}

Error Error::in_file(const std::string& file) const {
    return place_.file.empty() ? Error(kind_, what(), {file, place_.line, place_.column}) : *this;
}

void throw_formatted(const Place& place, ErrorKind kind, fmt::string_view pattern, fmt::format_args arguments) {
    throw Error(kind, fmt::vformat(pattern, arguments), place);
}

void fail_check(const char* condition, const char* function) {
    fail(ErrorKind::Internal, "internal error in {}: expected {}", function, condition);
}

} // namespace tepui

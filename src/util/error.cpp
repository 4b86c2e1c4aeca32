#include "util/error.h"

#include "util/text.h"

namespace tepui {

Error::Error(ErrorKind kind, const std::string& message, Place place)
    : std::runtime_error(message), kind_(kind), place_(std::move(place)) {}

std::string Error::describe() const {
    std::string prefix = place_.file;
    if (place_.line != 0)
        append_format(prefix, prefix.empty() ? "line %u" : ":%u", place_.line);
    if (place_.line != 0 && place_.column != 0)
        append_format(prefix, ":%u", place_.column);
    return prefix.empty() ? what() : prefix + ": " + what();
}

Error Error::in_file(const std::string& file) const {
    return place_.file.empty() ? Error(kind_, what(), {file, place_.line, place_.column}) : *this;
}

void fail(ErrorKind kind, const char* format, ...) {
    std::string message;
    va_list arguments;
    va_start(arguments, format);
    append_vformat(message, format, arguments);
    va_end(arguments);
    throw Error(kind, message);
}

void fail_at(const Place& place, ErrorKind kind, const char* format, ...) {
    std::string message;
    va_list arguments;
    va_start(arguments, format);
    append_vformat(message, format, arguments);
    va_end(arguments);
    throw Error(kind, message, place);
}

void fail_check(const char* condition, const char* function) {
    fail(ErrorKind::Internal, "internal error in %s: expected %s", function, condition);
}

} // namespace tepui

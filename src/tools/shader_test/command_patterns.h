// The forms of every command.
#pragma once

#include <span>

#include "tools/shader_test/commands.h"

namespace tepui::shader_test {

// In a pattern, a capital stands for an argument: N a whole number that is not negative, S a size in bytes, I any whole
// number, F a finite float, X any float, W a word, T a type, and V as many values as that type has. With ? after it, an
// argument may be missing; with *, it takes all that remain.
struct Pattern {
    Verb verb;
    std::string_view text;
    uint16_t forms = 0;
};

// Of several that match a line, the first counts.
std::span<const Pattern> command_patterns();

} // namespace tepui::shader_test

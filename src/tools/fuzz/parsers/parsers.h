// Feeds arbitrary bytes to each parser written here, and to what uses its result. ci/fuzz-parsers drives these with
// libFuzzer, and the unit tests replay the inputs that once failed.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tepui::fuzz {

// Returns if the input is taken, or refused with an Error about the input. Anything else that happens is a bug: an
// internal Error, another exception, a crash or a hang. An unknown `parser` is a usage Error.
void feed_parser(std::string_view parser, std::span<const uint8_t> input);

} // namespace tepui::fuzz

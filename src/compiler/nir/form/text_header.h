// The lines of nir's text form that come before the instructions, and the words that both halves share.
#pragma once

#include <string_view>

#include "compiler/nir/form/shader.h"

namespace tepui::nir {

// In the order of their enumerators or bits, separated by spaces.
inline constexpr std::string_view flag_words =
    "exact relaxed reorderable coherent non_uniform unreached unclobbered bindless";
inline constexpr std::string_view hint_words = "- expand keep";
// The words for the values of a named immediate; empty if it is a number.
std::string_view immediate_words(std::string_view immediate);

std::string_view word_at(std::string_view words, uint32_t position);
std::optional<uint32_t> position_of(std::string_view words, std::string_view word);
std::optional<Op> find_op(std::string_view name);

// Names may hold any byte, so those that would end a word or start a comment are written as \xx.
std::string escape_name(std::string_view name);
std::string unescape_name(std::string_view text);
// Throws an Error without a place.
uint32_t parse_word32(std::string_view text);

std::string print_header(const Shader& shader);
// False if the line is no header line. Throws an Error without a place.
bool parse_header_line(Shader& shader, std::span<const std::string_view> words);

} // namespace tepui::nir

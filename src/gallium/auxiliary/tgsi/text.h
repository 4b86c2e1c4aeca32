// TGSI's text form, as Mesa prints it and virglrenderer reads it.
#pragma once

#include <string>
#include <string_view>

#include "gallium/auxiliary/tgsi/program.h"

namespace tepui::tgsi {

inline constexpr const char* stage_words[stage_count] = {"VERT", "GEOM", "FRAG", "COMP", "TESS_CTRL", "TESS_EVAL"};
inline constexpr const char* file_words[file_count] = {"NULL",  "CONST",  "IN",     "OUT",     "TEMP",
                                                       "SAMP",  "ADDR",   "IMM",    "SV",      "IMAGE",
                                                       "SVIEW", "BUFFER", "MEMORY", "HWATOMIC"};
// No register's index is above this.
inline constexpr int32_t max_register_index = 32767;

std::string print(const Program& program);
std::string print(const Program& program, const Instruction& instruction);

// Checks that flow nests, that END comes last, and that each register is declared and suits its place. Errors carry
// the line, which is also each instruction's `line`.
Program parse(std::string_view text);

} // namespace tepui::tgsi

// mir's text form, for debugging and for pass tests. docs/mir.md describes it.
#pragma once

#include <string>
#include <string_view>

#include "compiler/mir/form/mir.h"

namespace tepui::mir {

// Opcodes are written by their name in `opcodes`, or as opN if it has none.
std::string print(const Program& program, std::span<const char* const> opcodes = {});
std::string print(const Program& program, const Instr& instr, std::span<const char* const> opcodes = {});

// Reads a program from before allocation. Throws ErrorKind::InvalidInput with the line.
Program parse(std::string_view text, const Target& target, std::span<const char* const> opcodes = {});

} // namespace tepui::mir

// mir's text form, for --print-after, for error messages and for tests. docs/mir.md describes it.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "compiler/mir/form/mir.h"

namespace tepui::mir {

// Gives the name of one of the target's instructions, with whatever a reader needs to know of its payload.
using OpcodeText = std::function<std::string(const Instr&)>;

// Gives an operand that is no register in full, and for a register what its payload adds, such as ":neg".
using OperandText = std::function<std::string(const Operand&)>;

// Without these functions, an instruction is written as opN, and payloads as numbers.
std::string print(const Program& program, const OpcodeText& opcode_text = {}, const OperandText& operand_text = {});
std::string print(const Program& program, const Instr& instr, const OpcodeText& opcode_text = {},
                  const OperandText& operand_text = {});

// Reads a program from before allocation. Throws ErrorKind::InvalidInput with the line.
Program parse(std::string_view text, const Target& target, std::span<const char* const> opcodes = {});

} // namespace tepui::mir

// Assembly text, both ways. docs/adreno-internals.md gives the syntax.
#pragma once

#include <string>
#include <string_view>

#include "freedreno/isa/instruction.h"

namespace tepui::adreno {

// With `position`, the instruction's index, a branch names a label; without, it gives a distance.
std::string to_text(const Instruction& instruction, std::optional<size_t> position = std::nullopt);
std::string register_name(int32_t number, bool half);

// An instruction to a line, with a label before each branch target. assemble() gives the same program back.
std::string disassemble(std::span<const Instruction> program);
// Throws an Error with the line and column of the first mistake. `lines` receives each instruction's line.
std::vector<Instruction> assemble(std::string_view text, std::vector<uint32_t>* lines = nullptr);

} // namespace tepui::adreno

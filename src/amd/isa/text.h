// RDNA assembly text, in LLVM's syntax. See docs/amd-internals.md.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "amd/isa/codec.h"

namespace tepui::rdna {

// One line without its end. A branch shows its distance in dwords.
std::string print(const Instr& instr, unsigned wave_size, Generation generation = Generation::Rdna2);
// A line for each instruction, with its byte offset and words in a comment, and labels for branches.
// `source_lines`, if given, has an entry for each instruction; a comment marks where it changes.
std::string disassemble(const Program& program, unsigned wave_size, std::span<const uint32_t> source_lines = {});
// Fails with the line of the first mistake.
std::vector<uint32_t> assemble(std::string_view text, Generation generation = Generation::Rdna2);

} // namespace tepui::rdna

// QPU assembly, in the syntax of Mesa's disassembler with labels added.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "broadcom/qpu/device.h"
#include "broadcom/qpu/instruction.h"

namespace tepui::qpu {

std::string print(Reg reg);
// One ALU's operation. A source whose entry in `source_names` is not empty is shown as that text.
std::string print(const Alu& alu, const std::array<std::string, 2>& source_names = {});
// One instruction, as Mesa prints it. It need not be encodable.
std::string print(const Device& device, const Instruction& instruction);

// A line for each word, with labels, that assembles to the same words.
std::string disassemble(const Device& device, std::span<const uint64_t> words);

struct Assembly {
    std::vector<uint64_t> words;
    // The line of the text that each word came from.
    std::vector<uint32_t> lines;
};

// Throws an error that names the line.
Assembly assemble(const Device& device, std::string_view text);

} // namespace tepui::qpu

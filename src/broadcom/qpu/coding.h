// Instructions to 64-bit words and back, and questions about what a generation can encode.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "broadcom/qpu/device.h"
#include "broadcom/qpu/instruction.h"

namespace tepui::qpu {

struct Encoding {
    uint64_t word = 0;
    // Why there is no such word, or null.
    const char* problem = nullptr;
};

// Allocates nothing and never throws. It may swap the sources of fadd, faddnf, fmin and fmax.
Encoding try_encode(const Device& device, const Instruction& instruction);
// Throws an internal error if there is no such word.
uint64_t encode(const Device& device, const Instruction& instruction);

// Whether that ALU has the operation, and whether it has it with the pack and unpacks of `alu`.
bool has_op(const Device& device, Unit unit, Op op);
bool has_form(const Device& device, Unit unit, const Alu& alu);
// Whether a signal code stands for these signals together, with or without a small immediate.
bool has_signals(const Device& device, uint16_t signals, bool with_immediate);
bool has_magic(const Device& device, Magic name);

// Empty for a reserved encoding.
std::optional<Instruction> decode(const Device& device, uint64_t word);
// Throws an error that names the first word that is not an instruction.
std::vector<Instruction> decode_program(const Device& device, std::span<const uint64_t> words);

// Code as it lies in memory or in a file. The size must be a whole number of words.
std::vector<uint64_t> words_from_bytes(std::span<const uint8_t> bytes);
std::vector<uint8_t> bytes_from_words(std::span<const uint64_t> words);

} // namespace tepui::qpu

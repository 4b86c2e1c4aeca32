// Instructions to machine words and back.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "amd/isa/instr.h"

namespace tepui::rdna {

// Appends the instruction's words. Members that its encoding cannot hold are cut short: see is_encodable().
void encode(const Instr& instr, std::vector<uint32_t>& words, Generation generation = Generation::Rdna2);
// Whether decoding the instruction's words gives back its operands and modifiers.
bool is_encodable(const Instr& instr, Generation generation = Generation::Rdna2);
// The instruction at the start of `words`; nothing if it is unknown, cut short, or sets a bit that we do not model.
std::optional<Instr> decode(std::span<const uint32_t> words, Generation generation = Generation::Rdna2);

// Fails unless the bytes are whole words.
std::vector<uint32_t> words_from_bytes(std::span<const uint8_t> bytes);
std::vector<uint8_t> bytes_from_words(std::span<const uint32_t> words);

struct Program {
    std::vector<Instr> instrs;
    std::vector<uint32_t> offsets; // in dwords, of each instruction and of the end
    Generation generation = Generation::Rdna2;

    // The index of the instruction that a branch goes to; nothing if that is not the start of one, or the end.
    std::optional<uint32_t> branch_target(uint32_t index) const;
};
// Fails with the byte offset of the first word that is no instruction.
Program decode_program(std::span<const uint32_t> words, Generation generation = Generation::Rdna2);
// The same for code whose length is not known, and which anything may follow.
Program decode_reachable(std::span<const uint32_t> words, Generation generation = Generation::Rdna2);

} // namespace tepui::rdna

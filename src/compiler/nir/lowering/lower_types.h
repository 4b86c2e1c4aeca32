// Passes that let a 32-bit target take 8-, 16- and 64-bit types. They need a scalar shader, and do nothing to one
// without such types. lower_to_words() in shared_lowering.h runs them, in this order.
#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::nir {

// Where aligned 8- or 16-bit accesses together cover a word, makes one access of that word. For the opcodes in
// `bytes_only`, this pass and the next leave 16-bit accesses alone.
void merge_small_accesses(Shader& shader, const OpSet& bytes_only = {});

// Turns the 8- and 16-bit loads and stores with these opcodes into accesses of whole words. A store that may cover
// only part of a word becomes two atomics. Returns the opcodes of the accesses that it changed.
OpSet lower_small_accesses(Shader& shader, const OpSet& ops, const OpSet& bytes_only = {});

// Turns arithmetic on 64-bit floats into arithmetic on 64-bit integers.
void lower_doubles(Shader& shader);

// Afterwards a 64-bit value is only ever the address of a global access, and is a pack_64 or a constant.
// An atomic stays whole, between a pack_64 and the unpacking of its result.
void lower_int64(Shader& shader);

// The same for a target that has 64-bit floats, and 64-bit sums, shifts and comparisons. Those stay, and so do the
// loads of addresses and descriptors. Phis, variables, selects and other accesses are split.
void lower_for_wide_alu(Shader& shader);

enum class HalfFloats : uint8_t {
    // Arithmetic stands between unpack_half and pack_half. Like operations on the same words share one pack_half.
    Packed,
    // Basic arithmetic, on integers too, and the selects and phis next to it, keep their 16 bits.
    Native,
};

// Holds 8- and 16-bit values in 32 bits, and computes on them there. Narrow accesses that remain are scalar.
void lower_small_types(Shader& shader, HalfFloats halves = HalfFloats::Packed);

} // namespace tepui::nir

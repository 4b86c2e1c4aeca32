// The meaning of the ALU opcodes at every bit size, generated from tables/opcodes.py. Constant folding and the
// interpreter share it, so a folded value is the one that the interpreter would have computed.
#pragma once

#include <bit>

#include "compiler/nir/form/op_info.h"
#include "util/half.h"

namespace tepui::nir {

// Computes result[i] from sources[0..3][i] for each i below `count`. Values are zero-extended bit patterns. `bits` is
// the size of the unsized sources (see operand_bits()).
void evaluate(Op op, unsigned bits, unsigned result_bits, const uint64_t* const* sources, uint64_t* result,
              unsigned count, bool keeps_denormals = false);

// The size that an ALU operation works at: that of its first unsized source, or 32.
template <typename SourceBits>
unsigned operand_bits(const OpInfo& op, SourceBits source_bits) {
    for (unsigned i = 0; i < op.source_count; ++i)
        if (op.source_types[i].bit_size == 0)
            return source_bits(i);
    return 32;
}

// The bit pattern that leaves the other operand of a reduction unchanged, such as 1 for imul or infinity for fmin.
uint64_t reduction_identity(Op op, unsigned bits);

// The value of a float of 16, 32 or 64 bits. Ask for a double if it may have 64.
template <typename Real = float>
Real float_from_bits(uint64_t pattern, unsigned bit_size) {
    if (bit_size == 64)
        return Real(std::bit_cast<double>(pattern));
    return bit_size == 32 ? std::bit_cast<float>(uint32_t(pattern)) : half_to_float(uint16_t(pattern));
}

// The nearest float of 16, 32 or 64 bits, with ties going to even.
uint64_t float_to_bits(double value, unsigned bit_size);

} // namespace tepui::nir

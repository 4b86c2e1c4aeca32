// The meaning of the ALU opcodes, generated from opcodes.py. Constant folding and the interpreter share it.
#pragma once

#include "compiler/nir/form/op_info.h"

namespace tepui::nir {

// Computes result[i] from sources[0..3][i] for each i below `count`. Values are zero-extended bit patterns. `bits` is
// the size of the unsized sources (see operand_bits()).
void evaluate(Op op, unsigned bits, unsigned result_bits, const uint64_t* const* sources, uint64_t* result,
              unsigned count);

// The size that an ALU operation works at: that of its first unsized source, or 32.
template <typename SourceBits>
unsigned operand_bits(const OpInfo& op, SourceBits source_bits) {
    for (unsigned i = 0; i < op.source_count; ++i)
        if (op.source_types[i].bit_size == 0)
            return source_bits(i);
    return 32;
}

// Between a float of 16 or 32 bits and its pattern.
float float_from_bits(uint64_t pattern, unsigned bit_size);
uint64_t float_to_bits(float value, unsigned bit_size);

} // namespace tepui::nir

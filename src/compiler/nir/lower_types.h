// Passes that let a 32-bit target take 8-, 16- and 64-bit types. They need a scalar shader, and do nothing to one
// without such types. A target runs those that it needs in this order, before lower_variables_to_scratch(),
// vectorize_memory() and lower_alu().
#pragma once

#include "compiler/nir/nir.h"

namespace tepui::nir {

// Turns the 8- and 16-bit loads and stores with these opcodes into accesses of whole words. A store that may cover
// only part of a word becomes two atomics.
void lower_small_accesses(Shader& shader, const OpSet& ops);

// Afterwards a 64-bit value is only ever the address of a global access, and is a pack_64 or a constant.
void lower_int64(Shader& shader);

// Holds values narrower than `smallest_bits` (16 or 32) in 32 bits, and computes on them there. Narrow accesses that
// remain are scalar: such a load feeds a u2u or a store, and such a store takes a u2u, a load or a constant.
void lower_small_types(Shader& shader, unsigned smallest_bits = 32);

} // namespace tepui::nir

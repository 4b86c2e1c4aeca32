// Passes for what a chip's float units lack, where it has the basic operations.
#pragma once

#include <functional>

#include "compiler/nir/form/shader.h"

namespace tepui::nir {

// Rebuilds the operations on doubles whose opcodes are in `missing`:
//
//     fdiv, frcp, fsqrt, frsq          refined to about half a unit in the last place from the chip's own frcp and
//     frsq,
//                                      which need only 20 good bits. This takes ffma, fldexp and frexp
//     fmod, frem                       with such a division, if fdiv is missing too
//     frexp_mantissa, frexp_exponent   from the bits
//     f2f                              only that to 16 bits, which then rounds once
void expand_doubles(Shader& shader, const OpSet& missing);

// Turns each atomic sum, minimum or maximum of floats for which `is_native` is empty or false into a loop round a
// compare-and-exchange.
void lower_float_atomics(Shader& shader, const std::function<bool(const Instr&)>& is_native);

} // namespace tepui::nir

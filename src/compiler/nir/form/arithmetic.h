// Arithmetic that nir has no opcode for, built from what it has. Like idioms.h, it serves both readers.
#pragma once

#include "compiler/nir/form/builder.h"

namespace tepui::nir {

// `op` is iadd or isub. A result that does not fit becomes the nearest one that does.
Value saturating(Builder& b, Op op, Value x, Value y, bool is_signed);
// (x + y) / 2 without overflow.
Value average(Builder& b, Value x, Value y, bool is_signed, bool rounds_up);
Value absolute_difference(Builder& b, Value x, Value y, bool is_signed);

// In SPIR-V's order.
enum class Rounding : uint8_t { NearestEven, TowardsZero, Up, Down };

// Converts a float to a smaller size, whichever way f2f itself rounds in this shader.
Value narrow_float(Builder& b, Value x, unsigned bit_size, Rounding rounding);

} // namespace tepui::nir

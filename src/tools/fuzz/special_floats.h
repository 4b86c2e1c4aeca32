// NaNs, infinities and signed zeros, in only those operations that define their result.
//
// Comparisons, selects and the tests for NaN and infinity do so anywhere; arithmetic does under `precise`. Which NaN
// an operation gives is open, so all hash alike. min, max and clamp get no NaN, and lose the sign of a zero result.
#pragma once

#include <span>

#include "tools/fuzz/expressions.h"

namespace tepui::fuzz {

// The GLSL functions that the other two call.
std::span<const char* const> special_float_functions();

Node special_float_condition(Random& random, Expressions& expressions);
// Adds the bits of a `precise` result to `target`, which has `width` uints.
Node special_float_statement(Random& random, Expressions& expressions, const Node& target, unsigned width);

} // namespace tepui::fuzz

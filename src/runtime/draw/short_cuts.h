// The second of the ShortCuts: a shape whose first quads all get one result is filled with it.
#pragma once

#include "runtime/draw/shapes.h"

namespace tepui::runtime {

// Whether a pixel's new texels depend on nothing but the shader's colours, and the caller allows the short cut.
bool may_repeat_results(const DrawState& state);
bool has_equal_varyings(const DrawnPrimitive& primitive);

// `drawn` are the first quads of the shape in `coverage`, and `survivors` of their pixels were not discarded. If all
// were treated alike, treats the whole shape so and returns true.
bool repeat_result(Memory& memory, const DrawState& state, std::span<const FragmentQuad> drawn, uint64_t survivors,
                   const Coverage& coverage);

} // namespace tepui::runtime

// The passes that shape nir for this hardware, in the order in which they run. Most are in the file of their name.
#pragma once

#include "compiler/nir/form/builder.h"
#include "freedreno/ir3/context.h"

namespace tepui::ir3 {

// Before the rasteriser, each invocation is a subgroup of its own, as in Mesa. A geometry shader's lanes are not even
// different invocations.
void lower_lone_invocations(Context& context);
// A chained vertex shader stores its outputs to local memory, and a geometry shader loads them from there. Each lane of
// a geometry shader runs all of it and keeps one of the vertices that it emits.
void lower_geometry(Context& context);
// Leaves only elect, ballot and read_lane, which from here on span the whole wave.
void lower_subgroups(Context& context);
// Keeps the branch stack shallow however deep the source nests, at the price of speed. For compute shaders only.
void unnest_control_flow(nir::Shader& shader);
// Runs mediump arithmetic at 16 bits where that needs no extra conversions.
void lower_precision(Context& context);
// Numbers the descriptors, and expands system values and operations that the hardware lacks.
void lower_system(Context& context);
// Chooses the uniforms that live in the constant file, and the arrays that live in registers. Afterwards the offsets of
// storage buffers count words, and the indices of arrays and of the constant file have 16 bits.
void lower_memory(Context& context);
// Moves arithmetic on uniforms into a preamble that runs once for each draw.
void hoist_to_preamble(Context& context);

} // namespace tepui::ir3

// The passes that shape nir for this hardware, in the order in which they run. Each file's opening says more.
#pragma once

#include "compiler/nir/form/builder.h"
#include "compiler/nir/lowering/shared_lowering.h"
#include "freedreno/ir3/context.h"

namespace tepui::ir3 {

// What the shared passes need to know of the hardware.
nir::Capabilities capabilities_of(const Context& context);
// Capabilities::goes_to_scratch, for the arrays that the shader has now.
std::function<bool(const nir::Variable&)> choose_arrays_for_scratch(const Context& context);

// For a shader that asks for it, makes 16-bit denormals zero on their way into and out of each float operation.
void flush_half_denormals(nir::Shader& shader);
// Passes patches from the control to the evaluation shader, and their levels to the tessellator, through memory.
void lower_tessellation(Context& context);
// Passes vertices through local memory, and gives each lane of a geometry shader one of the vertices that it emits.
void lower_geometry(Context& context);
// Leaves only the operations that the hardware has, which from here on span the whole wave.
void lower_subgroups(Context& context);
// Keeps the branch stack shallow however deep the source nests, at the price of speed. For compute shaders only.
void unnest_control_flow(nir::Shader& shader);
// Runs mediump arithmetic at 16 bits where that needs no extra conversions.
void lower_precision(Context& context);
// Expands the operations and system values that the hardware lacks.
void lower_system(Context& context, const nir::OpSet& missing_alu);

// The binding ABI. The passes before it see resources and uniforms, and those after it only what the hardware has.
// `widened` has the opcodes whose 8- and 16-bit accesses were made of whole words.
void lower_bindings(Context& context, const nir::OpSet& widened);

// Converts offsets and indices to the units that the instructions take.
void lower_offsets(nir::Shader& shader);
// Moves what is the same for all invocations into a preamble that runs once for each draw.
void hoist_to_preamble(Context& context);

// Builds an input register's value.
nir::Value load_register(nir::Builder& b, Semantic semantic, unsigned components = 1);
// A field of the header that the stages of one wave share; see isa/geometry_header.h.
nir::Value header_field(nir::Builder& b, const Context& context, unsigned shift, unsigned bits);
// What `load` reads of the stage before it in the wave. `row` is added to its location, and may be absent.
nir::Value load_chained_input(nir::Builder& b, const Context& context, const nir::Instr& load, nir::Value vertex,
                              nir::Value row = {});
// The kinds of nir's target_alu.
enum TargetAlu : uint32_t { SampleOffset }; // from the pixel's centre to the sample that its source numbers
// A byte offset that is a multiple of 4, divided by 4.
nir::Value word_index(nir::Builder& b, nir::Value offset);

} // namespace tepui::ir3

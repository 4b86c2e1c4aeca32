// The contract between the lowering of a binding ABI and the rest of the back end.
//
// A binding ABI says how a shader reaches its descriptors, uniforms, vertex attributes and system values. tepui's own
// is in abi/, and a driver with another can lower the shader itself. Either way, selection is given nir in which:
//
// - A register that is filled at launch is read by load_scalar_argument or load_vector_argument, with its number.
// - Other read-only data comes from load_global_constant, at a uniform address.
// - Every buffer, image and texture instruction is `bindless`: it has descriptors as sources. An address or a
//   descriptor is the whole result of one of the loads above, in 64-bit components, since nir has at most four.
// - The `resource` of an image or texture instruction is its ImageDim, or one of the two values below.
// - Fragment inputs are load_interpolated, of an attribute as the hardware numbers them.
// - Outputs are export_channels, outside all control flow and in the hardware's order. A `compressed` colour has four
//   floats, which selection converts to 16 bits.
#pragma once

#include "amd/isa/instr.h"

namespace tepui::rdna {

constexpr uint32_t DimBuffer = 8; // a texel buffer or a vertex buffer
constexpr uint32_t DimRectangle = 9; // 2D, with coordinates in texels

// Where the arguments lie that the back end needs for its own code. Each stage has only some of them.
struct Arguments {
    Reg scratch_pointer{}; // a pair that points to the address of scratch memory
    Reg scratch_offset{}; // of this wave's part of it
    Reg primitive_mask{}; // for m0, by which interpolation finds the attributes
    Reg wave_info{}; // the wave's place in its group, and in a primitive shader how many of its lanes have work
    Reg subgroup_info{}; // how many vertices and primitives an NGG subgroup has
    uint32_t user_sgprs = 0; // that the driver fills with uniforms and descriptors
    uint32_t sgprs = 0; // from s0 up, that are filled at launch
    uint32_t vgprs = 0; // the same from v0 up, whether or not the shader reads them
};

// The hardware fixes the VGPRs of a primitive shader.
namespace primitive_vgpr {
constexpr unsigned primitive = 0, primitive_id = 2, invocation = 3, vertex_id = 5, instance_id = 8;
// With a geometry shader, these hold the threads of the primitive's vertices, two in each.
constexpr std::array<unsigned, 3> vertex_pairs{0, 1, 4};
} // namespace primitive_vgpr

} // namespace tepui::rdna

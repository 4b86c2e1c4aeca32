// V3D's own passes over nir, which turn what the APIs have into what the hardware has. The binding ABI is apart from
// them, in bindings.h.
#pragma once

#include "broadcom/compiler/context.h"
#include "compiler/nir/form/builder.h"
#include "compiler/nir/lowering/shared_lowering.h"

namespace tepui::v3d {

// What a vertex or geometry shader must leave in the VPM. The stage after it decides this.
struct RequiredOutputs {
    std::vector<Slot> varyings;
    bool feeds_rasteriser = true;
    bool binning = false;
    bool has_point_size = false;
    std::vector<Slot> times_w; // the varyings that are stored multiplied by the position's w
};

// The components that a stage stores, in the order of their locations.
std::vector<Slot> stored_outputs(const nir::Shader& shader);

// After these two, store_output's location * 4 + component is a VPM row, and the viewport transform is done.
void lower_vertex_outputs(nir::Shader& shader, const CompileContext& context, const RequiredOutputs& required,
                          Launch& launch);
void lower_geometry_outputs(nir::Shader& shader, const CompileContext& context, const RequiredOutputs& required,
                            Launch& launch);

// Lets the fragment shader discard what the cull distances of the stage before it rule out, and those of its clip
// distances that the key enables. Returns whether there are any.
bool lower_distances(nir::Shader& producer, nir::Shader& fragment, const CompileContext& context);

// Whether the tile buffer takes that colour target as pairs of 16-bit floats.
bool is_half_target(const nir::Shader& fragment, const BindingAbi& abi, uint32_t target);
bool is_integer_target(const nir::Shader& fragment, uint32_t target);
// Inputs become scalars, each interpolated in one way that the chip has, and colours the words that the tile
// buffer takes and gives.
void lower_io(nir::Shader& shader, const CompileContext& context);
// The varyings that lower_io() will expect to come multiplied by w.
std::vector<Slot> varyings_times_w(const nir::Shader& fragment, const qpu::Device& device);

// The instructions whose `index` source chooses from an array of descriptors.
const nir::OpSet& descriptor_ops();
// Leaves only constant descriptor indices.
void branch_on_descriptor_indices(nir::Shader& shader);
// Leaves only lookups that the TMU has, size queries of level 0, and image stores of packed words.
void lower_textures(nir::Shader& shader, const qpu::Device& device);
// The fields of a texel in memory, from the lowest bits up.
struct TexelFormat {
    TexelEncoding encoding = TexelEncoding::Float;
    std::array<uint8_t, 4> bits{};
};
// The words that hold a texel whose fields are the components of `texel`.
nir::Value pack_texel(nir::Builder& b, const TexelFormat& format, nir::Value texel);
// For lower_textures(): emits `store`, an image_store, with its texel as the words that lie in memory.
void store_packed_texel(nir::Builder& b, const nir::Instr& store, nir::Values sources);

nir::Capabilities capabilities(const CompileContext& context, const nir::Shader& shader);
// Gives each loop that has no break one that is never taken.
void open_endless_loops(nir::Shader& shader);
// Lets a compute shader's threads hold lanes of several workgroups, if that can fill idle lanes and the workgroups
// share nothing. Returns whether it did; otherwise a supergroup must have one workgroup.
bool mix_workgroups(nir::Shader& shader, const qpu::Device& device);
// Cuts 64-bit buffer addresses to the 32 bits that the GPU has.
void narrow_addresses(nir::Shader& shader);
// Makes an ldexp that underflows give zero.
void flush_ldexp(nir::Shader& shader);
// Lets the sums of a matrix product read their uniform buffer upwards.
void order_matrix_sums(nir::Shader& shader, const qpu::Device& device);

} // namespace tepui::v3d

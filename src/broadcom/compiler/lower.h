// V3D's own passes over nir.
#pragma once

#include "broadcom/compiler/launch.h"
#include "broadcom/qpu/device.h"
#include "compiler/nir/form/builder.h"
#include "compiler/options.h"

namespace tepui::v3d {

// What a vertex or geometry shader must leave in the VPM.
struct OutputRequest {
    std::vector<Slot> varyings;
    bool feeds_rasteriser = true;
    bool binning = false;
    bool has_point_size = false;
    std::vector<Slot> times_w; // the varyings that are stored multiplied by the position's w
};

// The components that a stage stores, in the order of their locations.
std::vector<Slot> stored_outputs(const nir::Shader& shader);

// After these two, store_output's location * 4 + component is a VPM row, and the viewport transform is done.
void lower_vertex_outputs(nir::Shader& shader, const qpu::Device& device, const OutputRequest& request, Launch& launch);
void lower_geometry_outputs(nir::Shader& shader, const qpu::Device& device, const OutputRequest& request,
                            Launch& launch);

// Lets the fragment shader discard what the cull distances of the stage before it rule out, and those of its clip
// distances that `clip_planes` enables.
void lower_distances(nir::Shader& producer, nir::Shader& fragment, uint8_t clip_planes);
// Whether the tile buffer takes that colour target as pairs of 16-bit floats.
bool is_half_target(const nir::Shader& fragment, const VariantKey& key, uint32_t target);
bool is_integer_target(const nir::Shader& fragment, uint32_t target);
// Inputs become scalars, each interpolated in one way that the chip has, and colour outputs the words that the tile
// buffer takes.
void lower_io(nir::Shader& shader, const qpu::Device& device, const VariantKey& key);
// The varyings that lower_io() will expect to come multiplied by w.
std::vector<Slot> varyings_times_w(const nir::Shader& fragment, const qpu::Device& device);

// Leaves only constant descriptor indices, lookups that the TMU has, and image stores of packed words.
void lower_resources(nir::Shader& shader, const qpu::Device& device);

// load_driver_constant for a word of the uniform stream, and the way back.
nir::Value load_stream_word(nir::Builder& b, const Uniform& uniform);
Uniform stream_word_of(const nir::Instr& instr);

} // namespace tepui::v3d

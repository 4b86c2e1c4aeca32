// The stages before the rasteriser, as the hardware runs them (see HardwareStage). Most of its programs hold two of
// the API's stages, whose threads each have a vertex, a primitive or both. The shader itself must turn the right lanes
// on for each.
//
// So each stage is rewritten into parts, which pass data through LDS (the local data share) and rings in memory. The
// parts are lowered one by one, and only then joined into one program.
#pragma once

#include <array>
#include <span>

#include "amd/compiler/launch.h"
#include "compiler/chip.h"
#include "compiler/nir/lowering/outputs.h"

namespace tepui::rdna {

// The hardware fixes a merged stage's first registers.
namespace merged_sgpr {
constexpr unsigned wave_info = 3; // how many of the wave's lanes run each half, and its place in its group
constexpr unsigned scratch_offset = 5, first_user = 8;
constexpr unsigned subgroup_info = 2; // of a primitive shader: how many vertices and primitives the subgroup has
constexpr unsigned ring_offset = 2; // of a legacy geometry shader: the wave's part of its ring
constexpr unsigned hull_offchip_offset = 2, factor_offset = 4;
constexpr unsigned offchip_offset = 4; // of an evaluation shader
constexpr unsigned attribute_offset = 5; // on RDNA3, which has no scratch offset
} // namespace merged_sgpr

namespace primitive_vgpr {
constexpr unsigned primitive = 0, primitive_id = 2, invocation = 3;
// With a geometry shader, these hold the threads of the primitive's vertices, two in each.
constexpr std::array<unsigned, 3> vertex_pairs{0, 1, 4};
} // namespace primitive_vgpr

namespace hull_vgpr {
constexpr unsigned patch_id = 0;
constexpr unsigned place = 1; // the patch within the group in the low byte, and the invocation above it
} // namespace hull_vgpr

// Four VGPRs describe a vertex to a vertex or an evaluation shader. These count from the first of them.
namespace vertex_vgpr {
constexpr unsigned vertex_id = 0, primitive_id = 2, instance_id = 3;
constexpr unsigned tess_coord = 0, patch = 2, patch_id = 3;
} // namespace vertex_vgpr

constexpr unsigned first_vertex_vgpr(HardwareStage stage) {
    return stage == HardwareStage::LegacyVertex ? 0 : stage == HardwareStage::Hull ? 2 : 5;
}

// The parts of a primitive shader with a geometry stage, in the order in which they run (see merge_geometry.cpp).
enum GeometryPart : uint8_t {
    ClearPart,
    VertexPart,
    GeometryMainPart,
    PrimitiveExportPart,
    VertexExportPart,
    PartCount
};

// A primitive shader that captures primitives itself has one more part before all those, though it runs later. One
// with no geometry stage may then have a part that stores the primitive's id, and last has the shader.

// The LDS word in which that counts its vertices.
constexpr uint32_t vertex_counter_address = 0;

using Parts = std::vector<nir::Shader>;

// A part with no code yet, which belongs to the shader's stage.
nir::Shader empty_part(const nir::Shader& shader);

// Each makes the parts of a merged program, and sizes its groups and its LDS. `before` may be null.
Parts merge_geometry(const nir::Shader* before, const nir::Shader& geometry, const Chip& chip, ShaderLaunch& launch);
Parts merge_legacy_geometry(const nir::Shader* before, const nir::Shader& geometry, const Chip& chip,
                            ShaderLaunch& launch);
// `evaluation` has the inputs of that stage, and is null if there is none.
Parts merge_tessellation(const nir::Shader* before, const nir::Shader& control, const Interface* evaluation,
                         const Chip& chip, ShaderLaunch& launch);

// Turns an evaluation shader's inputs into loads from the off-chip ring.
void read_patches(nir::Shader& evaluation, HardwareStage stage);

// Makes a vertex or evaluation shader store its captured outputs. Only those below location `rasterized`, and the
// built-in ones, stay outputs.
void add_streamout(nir::Shader& shader, uint32_t rasterized);
// The copy shader of a legacy geometry shader: a part for each of its streams, with stream 0 last.
Parts make_copy_shader(const nir::Shader& geometry, uint32_t rasterized);

void store_rasterized_outputs(nir::Builder& b, const nir::OutputValues& outputs, uint32_t rasterized);

// On RDNA3, parameters go through the attribute ring. This stores the outputs below location `rasterized` there, and
// keeps only the built-in ones.
void store_attributes(nir::Shader& shader, uint32_t rasterized, ShaderLaunch& launch);
void store_attribute(nir::Builder& b, uint32_t parameter, nir::Value value);

// A legacy geometry shader's messages carry the wave's number.
void send_geometry_message(nir::Builder& b, uint32_t message);

// The wave's and the lane's place in their subgroup.
nir::Value primitive_wave_index(nir::Builder& b);
nir::Value primitive_thread_index(nir::Builder& b, uint32_t wave_size);

// Makes one program of the parts, or of a single vertex or evaluation shader, after lower_abi().
nir::Shader join_parts(std::span<const nir::Shader> parts, const ShaderLaunch& launch);

} // namespace tepui::rdna

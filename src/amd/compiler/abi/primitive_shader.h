// Vertex and geometry shaders run as a primitive shader of NGG (next-generation geometry), in subgroups whose threads
// each have a vertex, a primitive or both. The shader itself must turn the right lanes on for each, and ask for room
// before it exports.
#pragma once

#include <array>
#include <span>

#include "amd/compiler/launch.h"
#include "compiler/chip.h"
#include "compiler/nir/form/builder.h"

namespace tepui::rdna {

// The hardware fixes a primitive shader's first registers.
namespace primitive_sgpr {
constexpr unsigned subgroup_info = 2; // how many vertices and primitives the subgroup has
constexpr unsigned wave_info = 3; // how many of the wave's lanes have each, and its place in the subgroup
constexpr unsigned scratch_offset = 5, first_user = 8;
} // namespace primitive_sgpr

namespace primitive_vgpr {
constexpr unsigned primitive = 0, primitive_id = 2, invocation = 3, vertex_id = 5, instance_id = 8;
// With a geometry shader, these hold the threads of the primitive's vertices, two in each.
constexpr std::array<unsigned, 3> vertex_pairs{0, 1, 4};
} // namespace primitive_vgpr

// The parts of a merged vertex and geometry shader, in the order in which they run (see merge_geometry.cpp).
enum GeometryPart : uint8_t {
    ClearPart,
    VertexPart,
    GeometryMainPart,
    PrimitiveExportPart,
    VertexExportPart,
    PartCount
};

// The LDS word in which a geometry shader counts its vertices.
constexpr uint32_t vertex_counter_address = 0;

// Makes the parts of a merged shader, and sizes its subgroup and its LDS. `vertex` may be null.
std::vector<nir::Shader> merge_geometry(const nir::Shader* vertex, const nir::Shader& geometry, const Chip& chip,
                                        ShaderLaunch& launch);

// The wave's and the lane's place in their subgroup.
nir::Value primitive_wave_index(nir::Builder& b);
nir::Value primitive_thread_index(nir::Builder& b, uint32_t wave_size);

// Makes one program of a vertex shader or of those parts, after lower_abi().
nir::Shader make_primitive_shader(std::span<const nir::Shader> parts, const ShaderLaunch& launch);

} // namespace tepui::rdna

// Instruction selection: lowered nir shaders to one mir program.
#pragma once

#include "amd/compiler/launch.h"
#include "amd/compiler/target.h"
#include "compiler/nir/form/shader.h"
#include "compiler/options.h"

namespace tepui::rdna {

// The parts of a merged vertex and geometry shader, in the order in which they run (see lower_geometry.cpp).
enum GeometryPart : uint8_t {
    ClearPart,
    VertexPart,
    GeometryPartIndex,
    PrimitiveExportPart,
    VertexExportPart,
    PartCount
};
// In those parts, load_input of location N reads the hardware's vN.
// The LDS word in which a geometry shader counts its vertices.
constexpr uint32_t vertex_counter_address = 0;

// Where the threads of a primitive shader's primitives find their id.
constexpr unsigned primitive_id_vgpr = 2;

// Whether a fragment shader's helper lanes must be on for it. Quad operations are among the shuffles.
inline bool reads_helper_lanes(const nir::Instr& instr) {
    return instr.has(nir::trait::quad) || instr.op == nir::Op::shuffle;
}

struct Selection {
    bool uses_whole_wave_vgprs = false;
    uint32_t input_vgprs = 0; // that the hardware fills
    Reg scratch_offset_sgpr = 0;
    Reg first_free_sgpr = 0; // on entry
    uint32_t color_outputs = 0;
    uint32_t scalar_colors = 0; // channels that are converted straight from an SGPR or a constant
};

// Takes one shader, or the parts of a merged one, and fills in what the launch needs of their inputs and outputs.
Selection select_instructions(std::span<const nir::Shader> parts, const VariantKey& key, mir::Program& program,
                              ShaderLaunch& launch);

// Where selection puts each instruction's result.
enum class Home : uint8_t { Vector, Scalar, UniformVector };
std::vector<Home> find_homes(const nir::Shader& shader, const std::vector<uint8_t>& divergent);

} // namespace tepui::rdna

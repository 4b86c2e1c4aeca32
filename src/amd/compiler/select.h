// Instruction selection, which turns lowered nir into one mir program. selector.h says how.
#pragma once

#include "amd/compiler/arguments.h"
#include "amd/compiler/launch.h"
#include "amd/compiler/target.h"
#include "compiler/chip.h"
#include "compiler/nir/form/shader.h"

namespace tepui::rdna {

// The parts of a merged vertex and geometry shader, in the order in which they run (see lower_geometry.cpp).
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

// Whether a fragment shader's helper lanes must be on for it. Quad operations are among the shuffles.
inline bool reads_helper_lanes(const nir::Instr& instr) {
    return instr.has(nir::trait::quad) || instr.op == nir::Op::shuffle;
}

// What later passes and the statistics need to know of the selected program.
struct Selection {
    bool uses_whole_wave_vgprs = false;
    uint32_t input_vgprs = 0; // that the hardware fills
    uint32_t loops = 0;
    uint32_t color_outputs = 0;
    uint32_t scalar_colors = 0; // channels that are converted straight from an SGPR or a constant
};

// Takes one shader, or the parts of a merged one, in the form that arguments.h describes.
Selection select_instructions(std::span<const nir::Shader> parts, const Chip& chip, const Arguments& arguments,
                              const ShaderLaunch& launch, mir::Program& program);

// The register file that holds a value. A UniformVector is the same in all lanes, but lies in a VGPR.
enum class File : uint8_t { Vector, Scalar, UniformVector };
std::vector<File> choose_register_files(const nir::Shader& shader, const std::vector<uint8_t>& divergent);

} // namespace tepui::rdna

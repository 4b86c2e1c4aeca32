// Instruction selection, which turns lowered nir into one mir program. selector.h says how.
#pragma once

#include "amd/compiler/arguments.h"
#include "amd/compiler/target.h"
#include "compiler/chip.h"
#include "compiler/nir/form/shader.h"

namespace tepui::rdna {

// What later passes and the statistics need to know of the selected program.
struct Selection {
    bool uses_whole_wave_vgprs = false;
    uint32_t loaded_vgprs = 0; // by all vector loads together
    uint32_t wide_loads = 0; // those of them that need a run of VGPRs
    bool uses_shared_vgprs = false;
    uint32_t input_vgprs = 0; // that the hardware fills
    uint32_t loops = 0;
    uint32_t color_outputs = 0;
    uint32_t scalar_colors = 0; // channels that are converted straight from an SGPR or a constant
};

// Takes a program in the form that arguments.h describes.
Selection select_instructions(const nir::Shader& shader, const Chip& chip, const Arguments& arguments,
                              mir::Program& program);

// The register file that holds a value. A UniformVector is the same in all lanes, but lies in a VGPR.
enum class File : uint8_t { Vector, Scalar, UniformVector };
// Whether a uniform result of the vector unit goes straight on to an SGPR. So does the estimate that starts a division,
// whose remaining steps the scalar unit takes several times faster.
bool is_read_back(const nir::Shader& shader, const nir::Instr& instr);
std::vector<File> choose_register_files(const nir::Shader& shader, const std::vector<uint8_t>& divergent);

} // namespace tepui::rdna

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
    uint32_t samples = 0; // texture instructions with a sampler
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
std::vector<File> choose_register_files(const nir::Shader& shader, const std::vector<uint8_t>& divergent);

} // namespace tepui::rdna

// Which inputs a lowered shader reads, and where the hardware puts them.
#pragma once

#include "broadcom/compiler/launch.h"
#include "compiler/chip.h"
#include "compiler/nir/form/shader.h"

namespace tepui::v3d {

inline constexpr uint32_t samples_per_pixel = 4; // of a multisampled framebuffer

// The component that a scalar load of an input reads.
inline Slot slot_of(const nir::Instr& instr) {
    return {uint16_t(instr.location()), uint8_t(instr.component())};
}

inline bool is_varying(const nir::Instr& instr) {
    return instr.op == nir::Op::load_varying || instr.op == nir::Op::load_varying_centroid;
}

// Sorted. The primitive ID, which the rasteriser supplies, is left out. Refuses more than the stage can be given.
std::vector<Slot> find_inputs(const nir::Shader& shader, const Chip& chip);

// Whether the shader itself has to run once for each sample.
bool needs_sample_shading(const nir::Code& code, const Interface& interface);

// For a binning variant, `rendering` is the layout of the rendering variant.
VertexInputs lay_out_vertex_inputs(const nir::Shader& shader, const Chip& chip, const VertexInputs& rendering);

} // namespace tepui::v3d

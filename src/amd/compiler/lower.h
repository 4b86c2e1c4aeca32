// The lowering of nir that comes before selection.
#pragma once

#include "amd/compiler/launch.h"
#include "compiler/chip.h"
#include "compiler/nir/optimization/optimize.h"
#include "compiler/options.h"

namespace tepui::rdna {

// Whether it is a fragment shader's, with an input that is declared `sample`.
bool has_sample_inputs(const Interface& interface);

// Leaves only operations that the hardware has, and no dead code. Resources, inputs and outputs are left to the ABI.
void lower_for_selection(nir::Shader& shader, const nir::Tuning& tuning, const CompileOptions& options);

// Makes the parts of a merged shader (see GeometryPart), and sizes its subgroup and its LDS. `vertex` may be null.
std::vector<nir::Shader> merge_geometry(const nir::Shader* vertex, const nir::Shader& geometry, const Chip& chip,
                                        ShaderLaunch& launch);

} // namespace tepui::rdna

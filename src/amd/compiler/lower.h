// The lowering of nir that comes before selection.
#pragma once

#include "amd/compiler/launch.h"
#include "compiler/nir/optimization/optimize.h"

namespace tepui::rdna {

// Whether it is a fragment shader's, with an input that is declared `sample`.
bool has_sample_inputs(const Interface& interface);

// Leaves only what select_instructions() has code for.
void lower_for_selection(nir::Shader& shader, const nir::Tuning& tuning);

// Makes the parts of a merged shader (see GeometryPart), and sizes its subgroup and its LDS. `vertex` may be null.
std::vector<nir::Shader> merge_geometry(const nir::Shader* vertex, const nir::Shader& geometry, ShaderLaunch& launch);

} // namespace tepui::rdna

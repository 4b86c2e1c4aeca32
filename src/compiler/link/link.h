// Joins the graphics stages of a pipeline. docs/linking.md says what a back end may rely on afterwards.
#pragma once

#include <span>

#include "compiler/nir/optimization/optimize.h"
#include "compiler/options.h"

namespace tepui::link {

// Takes optimised stages in pipeline order, or one alone, with a tuning for each, and leaves them optimised.
void link(std::span<nir::Shader> stages, std::span<const nir::Tuning> tunings, const VariantKey& key);

// The last stage before the rasteriser without its varyings, for a binning pass. Its inputs keep their locations.
nir::Shader cut_to_position(const nir::Shader& shader, const nir::Tuning& tuning);

} // namespace tepui::link

// What happens to the stages of a pipeline between the optimiser and the back end: the key's state becomes code, and
// the stages are joined. docs/nir.md says what a back end may rely on afterwards.
//
// Both steps take optimised stages in pipeline order, or one alone, with a tuning for each, and leave them optimised.
#pragma once

#include <span>

#include "compiler/nir/optimization/optimize.h"
#include "compiler/options.h"

namespace tepui::link {

// Settles what the reader had to leave open (Interface::key_uses and load_depth_mode), or refuses the shader if it
// cannot serve this key. Returns whether the code changed. It takes a shader in any form, optimised or not.
bool settle_key_uses(nir::Shader& shader, const VariantKey& key);

// That, and then OpenGL's fixed-function state: user clip planes, clamped and two-sided colours, and gl_FragColor.
void lower_for_key(std::span<nir::Shader> stages, std::span<const nir::Tuning> tunings, const VariantKey& key);

// Matches each stage's inputs with the outputs before it, drops or moves what need not be passed, and packs the rest.
// It comes after lower_for_key(), which adds varyings and names gl_Color after the output that feeds it.
void link(std::span<nir::Shader> stages, std::span<const nir::Tuning> tunings);

// Works out FragmentInfo::has_side_effects and depends_on_position from the code. Other stages are left alone.
void note_fragment_behaviour(nir::Shader& shader);

// The last stage before the rasteriser without its varyings, for a binning pass. Its inputs keep their locations.
nir::Shader cut_to_position(const nir::Shader& shader, const nir::Tuning& tuning);

} // namespace tepui::link

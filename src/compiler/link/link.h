// What happens to the stages of a pipeline between the optimiser and the back end: the key's state becomes code, and
// the stages are joined. docs/nir.md says what a back end may rely on afterwards.
//
// Both steps take optimised stages in pipeline order, or one alone, with a tuning for each, and leave them optimised.
#pragma once

#include <span>

#include "compiler/nir/optimization/optimize.h"
#include "compiler/options.h"

namespace tepui::link {

// Settles what the reader had to leave open (Interface::key_uses and the loads of state).
// Returns whether the code changed. It takes a shader in any form, optimised or not.
bool settle_key_uses(nir::Shader& shader, const VariantKey& key);

// OpenGL's control shader for a pipeline that has none: it passes each vertex on, and takes the levels from the key.
nir::Shader make_control_stage(const nir::Shader& evaluation, const nir::Tuning& tuning, const VariantKey& key);

// settle_key_uses(), and then OpenGL's fixed-function state: user clip planes, clamped and two-sided colours, and
// gl_FragColor. It also merges what the tessellation stages state, and finds the outputs that the key captures by name.
void lower_for_key(std::span<nir::Shader> stages, std::span<const nir::Tuning> tunings, const VariantKey& key);

// Matches each stage's inputs with the outputs before it, drops or moves what need not be passed, and packs the rest.
// It comes after lower_for_key(), which adds varyings and names gl_Color after the output that feeds it.
void link(std::span<nir::Shader> stages, std::span<const nir::Tuning> tunings);

// Works out FragmentInfo::has_side_effects, depends_on_position and fetched_targets from the code. Other stages are
// left alone.
void note_fragment_behaviour(nir::Shader& shader);

} // namespace tepui::link

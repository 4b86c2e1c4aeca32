// The one check of a stage against the features and limits in a chip's description. What only finished code can tell,
// such as the size of its scratch memory, is for the back end to check, through Chip::check_limit().
#pragma once

#include <span>

#include "compiler/chip.h"
#include "compiler/nir/optimization/optimize.h"

namespace tepui::link {

// One more than the highest location that is not a built-in's.
uint32_t locations_spanned(std::span<const Varying> varyings);

// Throws an Error that names the chip, and the feature with its line or the limit and the need.
void check_limits(const Chip& chip, const nir::Shader& shader);

} // namespace tepui::link

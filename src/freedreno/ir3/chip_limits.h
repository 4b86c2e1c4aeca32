// Refuses what no code could do on this chip, with the limit and the need.
#pragma once

#include "freedreno/ir3/context.h"

namespace tepui::ir3 {

// One more than the highest location that is no built-in.
uint32_t locations_spanned(std::span<const Varying> varyings);

void check_limits(const Interface& interface);
// The rasteriser's storage holds the fragment shader's varyings, and then the built-in outputs of the stage before it.
// `compiled` is either of the two stages.
void check_varying_room(uint32_t varying_words, const Context& compiled);

} // namespace tepui::ir3

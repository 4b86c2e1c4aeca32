// The Gallium drivers that tepui writes TGSI for. Each is described in the folder of its name.
#pragma once

#include <span>

#include "compiler/chip.h"
#include "gallium/auxiliary/tgsi/chip_limits.h"

namespace tepui::gallium {

const tgsi::Driver& softpipe_driver();
const tgsi::Driver& i915_driver();
const tgsi::Driver& r300_driver();
const tgsi::Driver& r500_driver();

std::span<const Chip> chips();
// For one of those.
const tgsi::Driver& driver_of(const Chip& chip);

} // namespace tepui::gallium

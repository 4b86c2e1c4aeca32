// The Gallium drivers that tepui writes TGSI for. Each is described in the folder of its name.
#pragma once

#include <string_view>

#include "gallium/auxiliary/tgsi/chip_limits.h"

namespace tepui::gallium {

const tgsi::Driver& softpipe_driver();
const tgsi::Driver& i915_driver();
const tgsi::Driver& r300_driver();
const tgsi::Driver& r500_driver();

// The name must be one of theirs.
const tgsi::Driver& find_driver(std::string_view name);

} // namespace tepui::gallium

// The a630 back end's share of an Explanation.
#pragma once

#include "compiler/explanation.h"
#include "freedreno/ir3/emit.h"

namespace tepui::ir3 {

std::vector<MachineInstruction> explain_code(const Listing& listing, bool wide);
// For a finished shader that asked for `units_needed` of the register file.
OccupancyReport explain_waves(const Context& context, uint32_t units_needed, uint32_t waves);

} // namespace tepui::ir3

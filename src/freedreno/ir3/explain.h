// Describes finished code to `tepui explain`: the unit that each instruction occupies, and how long it waits.
#pragma once

#include "compiler/explanation.h"
#include "freedreno/ir3/emit.h"

namespace tepui::ir3 {

std::vector<MachineInstruction> explain_code(const Listing& listing, bool wide);

} // namespace tepui::ir3

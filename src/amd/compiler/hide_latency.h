// Settles the register budget and the schedule together.
#pragma once

#include "amd/compiler/occupancy.h"
#include "compiler/codegen/mir_passes.h"

namespace tepui::rdna {

// Schedules the program, and returns the budget that it then fits.
RegisterBudget hide_latency(mir::Program& program, const mir::Pressure& pressure, const Selection& selection,
                            const Occupancy& occupancy, uint32_t lds_bytes, const CompileOptions& options,
                            const codegen::MirPasses& passes);

} // namespace tepui::rdna

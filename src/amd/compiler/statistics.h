// What is reported about a finished program: its statistics, in RADV's units, and its share of `tepui explain`.
#pragma once

#include "amd/compiler/occupancy.h"
#include "compiler/explanation.h"

namespace tepui::rdna {

void count_statistics(const MachineCode& code, const ShaderLaunch& launch, const Occupancy& occupancy,
                      const Selection& selection, const mir::Allocation& allocation, Statistics& statistics);

std::vector<MachineInstruction> explain_code(const CompiledShader& shader, const ShaderLaunch& launch);
OccupancyReport explain_occupancy(const Occupancy& occupancy, const ShaderLaunch& launch, const RegisterBudget& budget);

} // namespace tepui::rdna

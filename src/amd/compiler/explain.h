// The gfx1030 back end's share of an Explanation.
#pragma once

#include "amd/compiler/machine_code.h"
#include "compiler/explanation.h"

namespace tepui::rdna {

std::vector<MachineInstruction> explain_code(std::span<const uint8_t> code, std::span<const SourceLine> lines,
                                             unsigned wave_size);
OccupancyReport explain_waves(const ShaderLaunch& launch, const Interface& interface, uint32_t vgprs_needed);

} // namespace tepui::rdna

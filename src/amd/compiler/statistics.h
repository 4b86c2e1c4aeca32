// A finished program's figures, in the units that Mesa reports for gfx1030.
#pragma once

#include "amd/compiler/machine_code.h"
#include "compiler/compiled.h"

namespace tepui::rdna {

// For each SIMD.
uint32_t waves_by_lds(uint32_t bytes, const ShaderLaunch& launch, const Interface& interface);
uint32_t resident_waves(const ShaderLaunch& launch, const Interface& interface);
uint32_t reported_occupancy(uint32_t waves, const ShaderLaunch& launch, const Interface& interface);

// Fills in what follows from the code and its launch. Spills and fills must be set already.
void count_statistics(const MachineCode& code, const ShaderLaunch& launch, const Interface& interface,
                      const Selection& selection, Statistics& statistics);

} // namespace tepui::rdna

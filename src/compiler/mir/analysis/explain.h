// A program's pressure and spills in terms of the source. Locations must be SourceLines, and ValueInfo::name an index
// into `names`.
#pragma once

#include "compiler/explanation.h"
#include "compiler/mir/passes.h"

namespace tepui::mir {

// For a prepared program. A register is `units_per_register` of the bank's units.
PressureReport explain_pressure(const Program& program, BankId bank, uint32_t units_per_register,
                                std::span<const std::string> names);

// `before` is a copy of the program as it went into allocate(), and `after` the program itself.
std::vector<SpilledVariable> explain_spills(const Program& before, const Program& after, const Allocation& allocation,
                                            std::span<const std::string> names);

} // namespace tepui::mir

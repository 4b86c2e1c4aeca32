// The TGSI back end's share of an Explanation.
#pragma once

#include "compiler/explanation.h"
#include "gallium/auxiliary/ntt/virtual_program.h"

namespace tepui::ntt {

// In temporaries, of which a live channel takes a quarter. `names` are those of the shader.
PressureReport explain_pressure(const VirtualProgram& program, const tgsi::Limits& limits,
                                std::span<const std::string> names);
// Fills in the code, the use of each limit and the chain of lookups.
void explain_code(const tgsi::Program& program, const tgsi::Limits& limits, const tgsi::Usage& usage,
                  Explanation& explanation);

} // namespace tepui::ntt

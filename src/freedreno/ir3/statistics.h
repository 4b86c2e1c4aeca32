// What is reported about a finished shader: its statistics, its listing, and its description for `tepui explain`.
#pragma once

#include "compiler/explanation.h"
#include "freedreno/ir3/emit.h"

namespace tepui::ir3 {

// Fills what can be read off the code and the launch, and Mesa's line. `shader` has its stage, code and loops.
void count_statistics(CompiledShader& shader, const Listing& listing, const Context& context);
// The assembly, under comments that say what the launch puts in registers and constants.
std::string describe_shader(const Listing& listing, const ShaderLaunch& launch);
// The unit that each instruction occupies, and what it waits for (explain.cpp).
std::vector<MachineInstruction> explain_code(const Listing& listing, const ShaderLaunch& launch, bool wide);

} // namespace tepui::ir3

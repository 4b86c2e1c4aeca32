// The figures of a finished shader, and its listing.
#pragma once

#include "compiler/compiled.h"
#include "freedreno/ir3/emit.h"

namespace tepui::ir3 {

// Fills what can be read off the code and the launch, and Mesa's line. `shader` has its stage, code and loops.
void count_statistics(CompiledShader& shader, const Listing& listing, const Context& context);
// The assembly, under comments that say what the launch puts in registers and constants.
std::string describe_shader(const Listing& listing, const ShaderLaunch& launch);

} // namespace tepui::ir3

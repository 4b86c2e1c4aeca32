// The figures of a finished shader, and its listing.
#pragma once

#include "compiler/compiled.h"
#include "freedreno/ir3/emit.h"

namespace tepui::ir3 {

// `bytes` may not be 0.
uint32_t waves_by_shared_memory(uint32_t bytes, const Context& context);

// Fills what can be read off the code and the launch, and Mesa's line. `shader` has its stage, code and loops.
void count_statistics(CompiledShader& shader, const Listing& listing, const Context& context);
std::string describe_shader(const Listing& listing, const ShaderLaunch& launch);

} // namespace tepui::ir3

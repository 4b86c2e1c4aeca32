// The parts of i915's description that its two files share.
#pragma once

#include "gallium/auxiliary/tgsi/chip_limits.h"

namespace tepui::gallium {

inline constexpr uint32_t i915_phases = 4;

std::vector<tgsi::Cost> count_for_i915(const tgsi::Program& program);

// Whether the driver merges this lookup with the MOV after it, so that it writes an output.
bool i915_sends_lookup_to_output(const tgsi::Program& program, size_t index);
// Refuses an empty program, and one that the driver's optimiser would change the meaning of.
std::optional<tgsi::Refusal> check_for_i915(const tgsi::Program& program);
// Makes a program pass that check, and saves the indirection of a lookup that would be sent to an output.
void work_around_i915(tgsi::Program& program);

} // namespace tepui::gallium

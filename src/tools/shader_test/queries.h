// The commands that check what OpenGL's queries would answer. Each returns what was wrong, or nothing.
#pragma once

#include "driver/feedback.h"
#include "tools/shader_test/active_resources.h"
#include "tools/shader_test/commands.h"

namespace tepui::shader_test {

// `verify query_object`, against the last draw with transform feedback.
std::string verify_counts(const Command& command, const std::optional<driver::PrimitiveCounts>& counts);
// `verify program_query`, `verify program_interface_query` and `active uniform`. In a program without names, the block
// that is meant has `binding`.
std::string verify_resources(const Command& command, const ActiveResources& resources, std::optional<uint32_t> binding);

} // namespace tepui::shader_test

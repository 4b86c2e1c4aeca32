// Subgroup operations, for targets that have few of them or none.
#pragma once

#include "compiler/nir/form/evaluate.h"
#include "compiler/nir/form/shader.h"

namespace tepui::nir {

// For a target whose lanes cannot read one another's registers: a compute shader's subgroup operations go through a
// word of shared memory for each invocation, which is added to Interface::shared_bytes. The values must have 32 bits
// (see lower_types.h), and `subgroup_size` is 4, 8, 16 or 32. Other stages stay as they are.
void lower_subgroups_to_shared(Shader& shader, unsigned subgroup_size);

// Rewrites elections, votes and read_first_lane in terms of ballot and read_lane, for subgroups of at most 32 lanes.
// Shuffles, reductions and scans stay.
void lower_votes_to_ballots(Shader& shader);

} // namespace tepui::nir

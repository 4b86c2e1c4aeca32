#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::nir {

// The value that leaves any other unchanged under a reduction's operation.
uint64_t reduction_identity(Op op, unsigned bits);

// For a target whose lanes cannot read one another's registers: a compute shader's subgroup operations go through a
// word of shared memory for each invocation, which is added to Interface::shared_bytes. The values must have 32 bits
// (see lower_types.h), and `subgroup_size` is 4, 8, 16 or 32. Other stages stay as they are.
void lower_subgroups_to_shared(Shader& shader, unsigned subgroup_size);

// For subgroups of at most 32 lanes. Leaves ballot, read_lane, shuffle, reductions and scans.
void lower_votes_to_ballots(Shader& shader);

} // namespace tepui::nir

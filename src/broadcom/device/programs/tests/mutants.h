// The ways in which the mutation check breaks a program: one delay slot's nop, thread switch or wait at a time.
#pragma once

#include <cstdint>
#include <vector>

#include "broadcom/simulator/program.h"

namespace tepui::v3d_device {

struct Mutation {
    uint32_t index = 0;
    // Of what is taken out, such as "branch-nop" or "tmuwt".
    const char* kind = "";
};

std::vector<Mutation> find_mutations(const qpu::Program& program);

// A nop is deleted, and the branches over it are corrected. A switch or a wait leaves the rest of its instruction.
std::vector<uint64_t> mutate(const qpu::Program& program, const Mutation& mutation);

} // namespace tepui::v3d_device

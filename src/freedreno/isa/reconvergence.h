// Where lanes are parked, and how many such places can hold lanes at once. Each takes an entry of the branch stack.
#pragma once

#include "freedreno/isa/instruction.h"

namespace tepui::adreno {

// The address at which a branch parks lanes if they disagree: the later of the two that it leads to.
constexpr uint32_t parking_address(const Instruction& branch, uint32_t index) {
    return index + uint32_t(branch.target > 1 ? branch.target : 1);
}

// Given (jp) at the parking address of each divergent branch, adds it to the target of every branch that passes over
// parked lanes, since that branch parks its own.
void spread_rejoin_points(std::span<Instruction> program);

// The entries that finished code needs. Any branch whose parking address has (jp) is taken to park lanes.
uint32_t branch_stack_depth(std::span<const Instruction> program);

} // namespace tepui::adreno

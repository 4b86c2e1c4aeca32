// When the lanes of a wave disagree at a branch, those bound for the earlier address run on, and the others are parked
// until the wave gets to theirs. Such an address must carry (jp), and takes an entry of the branch stack while lanes
// wait there. This file finds those addresses, and how many can hold lanes at once.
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

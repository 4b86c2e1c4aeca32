// Runs programs of the test instruction set on a small wave, with a real lane mask.
#pragma once

#include "compiler/mir/tests/machines.h"

namespace tepui::mir::test {

constexpr unsigned lane_count = 4;
using Lanes = std::array<uint32_t, lane_count>;

// A hash of what each lane stored. The first runs on values, before prepare(); the second on registers, with the
// jumps of plan_jumps().
Lanes run_on_values(const Program& program);
Lanes run_on_registers(const Program& program);

} // namespace tepui::mir::test

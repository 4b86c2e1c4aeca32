// The V3D back end's share of an Explanation.
#pragma once

#include "broadcom/compiler/ladder.h"
#include "compiler/explanation.h"

namespace tepui::v3d {

// One rung of the ladder.
struct Attempt {
    unsigned threads;
    ScheduleMode mode;
    uint32_t registers;
    bool is_estimate;
};

struct LadderRecord {
    std::vector<Attempt> attempts;
    unsigned threads = 0;
    ScheduleMode mode = ScheduleMode::Latency;
    bool fits = true;
    unsigned most_threads = qpu::max_threads; // whatever the registers
    uint32_t least_registers = 0;
};

std::vector<MachineInstruction> explain_code(const qpu::Device& device, const StepProgram& steps, const Code& code,
                                             const Launch& launch);
OccupancyReport explain_threads(const qpu::Device& device, const LadderRecord& record,
                                const mir::Allocation& allocation);
void explain_ladder(const qpu::Device& device, const LadderRecord& record, Explanation& explanation);

} // namespace tepui::v3d

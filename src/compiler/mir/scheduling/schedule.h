// List scheduling of each block, before and after allocation, and the model through which a target gives its timing.
#pragma once

#include "compiler/mir/form/mir.h"

namespace tepui::mir {

struct Timing {
    uint16_t latency = 1; // cycles from its issue until a reader of its defs can issue without waiting
    uint8_t cycles = 1; // issue slots
    uint8_t clause = 0; // if not 0, instructions with the same number are issued back to back where they can be
    bool barrier = false; // nothing moves across it
    // Masks of the target's implicit resources: flags, the lane mask, kinds of memory, queues. Readers keep their
    // place among the writers, and writers among each other. To keep every A before any B, A reads and B writes.
    uint32_t reads = 0;
    uint32_t writes = 0;
    // If not 0 (and below max_queues), the hardware awaits its result: a reader stalls until everything that was issued
    // to that queue is done. The stall does not count towards other latencies, which only issue slots can fill.
    uint8_t queue = 0;
    // If its queue is done by the time that it issues, it awaits that queue, so that no earlier result waits for it.
    bool settles_queue = false;
    // It ends code that most waves skip, so the inputs are as far off after it as at the start.
    bool ends_preamble = false;
};

constexpr unsigned max_queues = 3;

class ScheduleModel {
public:
    virtual ~ScheduleModel() = default;
    // Asked about target instructions and about Copy, Swap, Spill and Reload.
    virtual Timing timing(const Program& program, const Instr& instr) const = 0;
    // Cycles from the issue of `producer` to that of `consumer`, which reads its result as source `source`.
    virtual uint32_t delay(const Program& program, const Instr& producer, const Instr& consumer, unsigned source,
                           uint32_t latency) const;
    // After allocation: the same for a `writer` that overwrites a source of `reader`. The default is 0.
    virtual uint32_t overwrite_delay(const Program& program, const Instr& reader, const Instr& writer) const;
    // The queue and latency of an input that is still on its way when the program starts. By default none is.
    virtual Timing input_timing(unsigned input) const;
};

// Hides latency within `budget`, in which 0 stands for the bank's size. It never causes a spill, and keeps liveness up
// to date.
void schedule(Program& program, const ScheduleModel& model, const Counts& budget);
// The same on physical registers, after allocate(). It also places the copies and the spill code.
void schedule_allocated(Program& program, const ScheduleModel& model);

} // namespace tepui::mir

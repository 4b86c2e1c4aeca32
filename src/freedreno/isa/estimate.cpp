// Issues the instructions in order, by the simulator's rule: each takes its slots, and a sync flag stalls until the
// last result of its kind has arrived. Both arms of every branch are counted, as they are when a wave diverges, and
// loops as LoopNest weighs them. Unlike Mesa's sstall and systall, a wait is also seen across blocks and around loops.
#include "freedreno/isa/estimate.h"

#include <algorithm>

#include "freedreno/isa/counts.h"
#include "freedreno/isa/hazards.h"
#include "util/loop_nest.h"

namespace tepui::adreno {
namespace {

class WaveClock {
public:
    explicit WaveClock(bool wide) : wide_(wide) {}

    void start_result(const Instruction& instruction) {
        const Sync sync = result_sync(instruction);
        if (sync == Sync::None || instruction.discards_result())
            return;
        uint64_t& ready = sync == Sync::Ss ? ss_ready_ : sy_ready_;
        ready = std::max(ready, now_ + instruction.slots() + result_latency(instruction, wide_));
    }

    // Returns the cycles that it takes.
    uint64_t issue(const Instruction& instruction) {
        const uint64_t before = now_;
        now_ = std::max({now_, instruction.ss ? ss_ready_ : 0, instruction.sy ? sy_ready_ : 0});
        start_result(instruction);
        now_ += instruction.slots() + instruction.nop;
        return now_ - before;
    }

private:
    bool wide_;
    uint64_t now_ = 0;
    uint64_t ss_ready_ = 0;
    uint64_t sy_ready_ = 0;
};

// Without the padding after the end.
LoopNest find_loop_nest(std::span<const Instruction> program) {
    std::vector<uint32_t> ends;
    for (const Instruction& instruction : program) {
        const int64_t target = int64_t(ends.size()) + instruction.target;
        ends.push_back(0);
        if (info(instruction.op).is_branch && instruction.target <= 0 && target >= 0)
            ends[target] = uint32_t(ends.size());
        if (instruction.op == Op::End || instruction.op == Op::Chsh)
            break;
    }
    return LoopNest(std::move(ends));
}

} // namespace

CycleEstimate estimate_cycles(std::span<const Instruction> program, bool wide, std::span<const uint8_t> prefetched) {
    const LoopNest nest = find_loop_nest(program);
    CycleEstimate estimate{.loops = nest.loops()};
    // Most waves skip the preamble, so it must not hide the wait for their prefetches.
    WaveClock main(wide), preamble(wide);
    for (const uint8_t mask : prefetched)
        main.start_result({.op = Op::Sam, .mask = mask});
    bool in_preamble = false;
    nest.walk([&](uint32_t index, uint64_t weight) {
        const Instruction& instruction = program[index];
        if (in_preamble)
            estimate.preamble_cycles += weight * preamble.issue(instruction);
        else
            estimate.cycles += weight * main.issue(instruction);
        in_preamble = instruction.op == Op::Shps || (in_preamble && instruction.op != Op::Shpe);
    });
    return estimate;
}

} // namespace tepui::adreno

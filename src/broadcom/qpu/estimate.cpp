// Issues the instructions in order, by the simulator's rule: a thread stalls where it reads a result too early, and
// during a switch each other thread runs for as long as this one just did. Both arms of every branch are counted, and
// loops as LoopNest weighs them. The code does not say how many words a request returns, so an ldtmu is taken to wait
// for all requests before the last switch.
#include "broadcom/qpu/estimate.h"

#include <algorithm>
#include <utility>

#include "util/loop_nest.h"

namespace tepui::qpu {
namespace {

class ThreadClock {
public:
    explicit ThreadClock(unsigned threads) : other_threads_(threads - 1) {}

    // Returns the cycles that it takes.
    uint64_t issue(const Instruction& instruction, const Effects& effects, bool is_stalled) {
        const uint64_t before = now_;
        now_ = std::max({now_ + (is_stalled ? 1 : 0), effects.has(use::TmuRead) ? batch_done_ : 0,
                         effects.has(use::TmuWait) ? requests_done_ : 0});
        if (starts_request(instruction.add.dest) || starts_request(instruction.mul.dest))
            requests_done_ = now_ + tmu_latency;
        const uint64_t taken = ++now_ - before;
        ++segment_;
        // The second thrsw of the last switch lies in the delay slots of the first, and only marks it.
        if (slots_left_ == 0 && effects.has(use::Switch)) {
            slots_left_ = switch_delay_slots;
        } else if (slots_left_ != 0 && --slots_left_ == 0) {
            now_ += std::exchange(segment_, 0) * other_threads_;
            batch_done_ = requests_done_;
        }
        return taken;
    }

private:
    unsigned other_threads_;
    unsigned slots_left_ = 0; // until the switch that has been asked for
    uint64_t now_ = 0;
    uint64_t segment_ = 0; // instructions since the last switch
    uint64_t requests_done_ = 0;
    uint64_t batch_done_ = 0;
};

LoopNest find_loop_nest(std::span<const Instruction> program) {
    std::vector<uint32_t> ends(program.size());
    for (size_t index = 0; index < program.size(); ++index) {
        const std::optional<Branch>& branch = program[index].branch;
        const int64_t target = branch ? branch_target_index(*branch, index) : -1;
        if (target >= 0 && size_t(target) <= index)
            ends[target] = uint32_t(std::min(index + 1 + branch_delay_slots, program.size()));
    }
    return LoopNest(std::move(ends));
}

} // namespace

bool stalls_on_special_function(const Device& device, const Instruction& first, const Instruction& next) {
    return (info(first.add.op).uses & use::Sfu) && effects_of(device, next).reads.has(first.add.dest);
}

bool starts_request(Reg dest) {
    constexpr Magic last_registers[] = {Magic::Tmua,  Magic::Tmuau,   Magic::Tmus, Magic::Tmuscm,
                                        Magic::Tmusf, Magic::Tmuslod, Magic::Tmul};
    return dest.file == File::Magic && std::ranges::count(last_registers, Magic(dest.index)) != 0;
}

CycleEstimate estimate_cycles(const Device& device, std::span<const Instruction> program, unsigned threads) {
    const LoopNest nest = find_loop_nest(program);
    CycleEstimate estimate{.loops = nest.loops()};
    ThreadClock clock(threads);
    nest.walk([&](uint32_t index, uint64_t weight) {
        const Instruction& instruction = program[index];
        const bool is_stalled = index != 0 && stalls_on_special_function(device, program[index - 1], instruction);
        estimate.cycles += weight * clock.issue(instruction, effects_of(device, instruction), is_stalled);
    });
    return estimate;
}

} // namespace tepui::qpu

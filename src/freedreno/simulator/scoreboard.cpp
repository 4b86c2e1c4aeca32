#include "freedreno/simulator/scoreboard.h"

#include <algorithm>
#include <utility>

#include "freedreno/isa/assembly.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

[[noreturn]] void fail_hazard(RegisterUse use, const char* complaint) {
    fail(ErrorKind::Fault, "{} {}", register_name(use.number, use.half), complaint);
}

} // namespace

// The lanes are left uninitialised, since few of them are ever used.
Scoreboard::Scoreboard() : lanes_(new Lanes) {}

void Scoreboard::reset() {
    ss_ready_ = sy_ready_ = 0;
    wait(true, true);
    slot_ += uint64_t{2} * longest_delay;
}

void Scoreboard::release(Wait kind) {
    for (const uint16_t unit : busy_units_[kind])
        busy_[unit] &= ~(1U << kind);
    busy_units_[kind].clear();
}

void Scoreboard::wait(bool ss, bool sy) {
    if (ss) {
        release(SsResult);
        release(SsSource);
        if (std::exchange(scalar_alu_busy_, false))
            for (const Wait kind : {ScalarFull, ScalarHalf, ScalarSource})
                release(kind);
        const_stored_ = next_needs_ss_ = false;
        cycle_ = std::max(cycle_, ss_ready_);
    }
    if (sy) {
        release(SyResult);
        const_loaded_ = next_needs_sy_ = false;
        cycle_ = std::max(cycle_, sy_ready_);
    }
    if (ss || sy)
        release(SySource);
}

// Nops may stand between a barrier and the flags that it demands, or carry some of them.
void Scoreboard::synchronize(const Step& step) {
    wait(step.instruction.ss, step.instruction.sy);
    if ((next_needs_ss_ || next_needs_sy_) && step.instruction.op != Op::Nop)
        fail(ErrorKind::Fault, "the instruction before has not finished: {} is missing",
             next_needs_sy_ ? "(sy)" : "(ss)");
}

void Scoreboard::mark(const Touch& touch, Wait kind, LaneMask lanes) {
    // All lanes see a shared register.
    if (touch.use.is_shared() && lanes != 0)
        lanes = all_lanes;
    for (unsigned unit = touch.first_unit; unit <= touch.last_unit; ++unit) {
        LaneMask& waiting = lanes_->waiting[unit][kind];
        if ((busy_[unit] >> kind & 1) == 0) {
            busy_[unit] |= 1U << kind;
            busy_units_[kind].push_back(uint16_t(unit));
            waiting = 0;
        }
        waiting |= lanes;
    }
}

void Scoreboard::start_scalar(const Step& step, LaneMask lanes) {
    for (const Touch& touch : step.writes)
        mark(touch, touch.use.half ? ScalarHalf : ScalarFull, lanes);
    for (const Touch& touch : step.reads)
        if (touch.use.is_shared())
            mark(touch, ScalarSource, lanes);
    scalar_alu_busy_ = true;
    ss_ready_ = std::max(ss_ready_, cycle_ + step.latency[0]);
}

void Scoreboard::start_unit(const Step& step, LaneMask lanes, bool wide) {
    if (step.is_scalar)
        return start_scalar(step, lanes);
    const Instruction& instruction = step.instruction;
    for (const Touch& touch : step.writes) {
        // The result of getfiberid needs no flag, and that of ldc.u both.
        if (step.result == Sync::Sy)
            mark(touch, SyResult, lanes);
        if (step.result == Sync::Ss || touch.use.is_shared())
            mark(touch, SsResult, lanes);
        // The flag now guards this register, so an earlier ALU write to it no longer matters.
        stamps_[touch.first_unit] = stamps_[touch.last_unit] = 0;
    }
    if (step.result != Sync::None) {
        uint64_t& ready = step.result == Sync::Ss ? ss_ready_ : sy_ready_;
        ready = std::max(ready, instruction.discards_result() ? 0 : cycle_ + step.latency[wide]);
    }
    if (step.sources != Sync::None)
        for (const Touch& touch : step.reads)
            mark(touch, step.sources == Sync::Ss ? SsSource : SySource, lanes);
    for (const Touch& touch : step.reads.last(std::min<size_t>(step.held_operands, step.reads.size())))
        mark(touch, SyResult, lanes);
    const_stored_ |= instruction.op == Op::Stc || instruction.op == Op::Stsc;
    const_loaded_ |= instruction.op == Op::LdcK;
    next_needs_ss_ |= step.demands_ss;
    next_needs_sy_ |= step.demands_sy;
}

void Scoreboard::start_prefetch(RegisterUse result, LaneMask lanes, unsigned latency) {
    mark(Touch(result), SyResult, lanes);
    sy_ready_ = std::max(sy_ready_, cycle_ + latency);
}

void Scoreboard::check_busy(const Touch& touch, LaneMask lanes, uint8_t kinds) const {
    constexpr const char* complaints[] = {
        "is still being loaded: (sy) is missing",      "is still being computed: (ss) is missing",
        "is still being read: (ss) is missing",        "is still being read: (ss) is missing",
        "is still in the scalar ALU: (ss) is missing", "is still in the scalar ALU: (ss) is missing",
        "is still being read: (ss) is missing"};
    // The scalar ALU keeps its own instructions in order, and forwards a result to a reader of the same width.
    if (touch.by_scalar_alu)
        kinds &= ~(1U << ScalarSource | 1U << (touch.use.half ? ScalarHalf : ScalarFull));
    for (unsigned unit = touch.first_unit; unit <= touch.last_unit; ++unit)
        for_each_bit(busy_[unit] & kinds, [&](unsigned kind) {
            if ((lanes_->waiting[unit][kind] & lanes) != 0)
                fail_hazard(touch.use, complaints[kind]);
        });
}

void Scoreboard::fail_early(const Touch& touch) {
    fail_hazard(touch.use, "is read too early: delay slots are missing");
}

void Scoreboard::fail_const() const {
    fail(ErrorKind::Fault, "a constant is still being {} is missing", const_stored_ ? "stored: (ss)" : "loaded: (sy)");
}

uint64_t Scoreboard::take_cycles() {
    return cycle_ - std::exchange(cycles_taken_, cycle_);
}

} // namespace tepui::adreno

#include "freedreno/simulator/scoreboard.h"

#include <utility>

#include "freedreno/isa/assembly.h"
#include "freedreno/isa/counts.h"
#include "freedreno/isa/hazards.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

[[noreturn]] void fail_hazard(RegisterUse use, const char* complaint) {
    fail(ErrorKind::Fault, "{} {}", register_name(use.number, use.half), complaint);
}

// All lanes see a shared register.
LaneMask lanes_of(RegisterUse use, LaneMask lanes) {
    return use.is_shared() && lanes != 0 ? ~LaneMask{0} : lanes;
}

} // namespace

void Scoreboard::Pending::add(RegisterUse use, LaneMask lanes) {
    for (unsigned unit = use.first_unit(); unit < use.first_unit() + use.units() && lanes != 0; ++unit) {
        if (lanes_[unit] == 0)
            touched_.push_back(uint16_t(unit));
        lanes_[unit] |= lanes_of(use, lanes);
    }
}

void Scoreboard::Pending::clear() {
    for (const uint16_t unit : touched_)
        lanes_[unit] = 0;
    touched_.clear();
}

void Scoreboard::reset() {
    ss_ready_ = sy_ready_ = 0;
    wait(true, true);
    slot_ += 2 * long_delay;
}

void Scoreboard::wait(bool ss, bool sy) {
    if (ss) {
        ss_results_.clear();
        ss_sources_.clear();
        const_stored_ = fence_needs_ss_ = false;
        cycle_ = std::max(cycle_, ss_ready_);
    }
    if (sy) {
        sy_results_.clear();
        fence_needs_sy_ = false;
        cycle_ = std::max(cycle_, sy_ready_);
    }
    if (ss || sy)
        sy_sources_.clear();
}

void Scoreboard::check_arrived(RegisterUse use, LaneMask lanes) const {
    if (sy_results_.has(use, lanes))
        fail_hazard(use, "is still being loaded: (sy) is missing");
    if (ss_results_.has(use, lanes))
        fail_hazard(use, "is still being computed: (ss) is missing");
}

void Scoreboard::check_read(RegisterUse use, LaneMask lanes, bool by_alu) const {
    check_arrived(use, lanes);
    for (unsigned unit = use.first_unit(); unit < use.first_unit() + use.units(); ++unit) {
        const AluWrite& write = alu_writes_[unit];
        if ((write.lanes & lanes) != 0 && slot_ + use.slot <= write.slot + delay_between(by_alu, use, write.half))
            fail_hazard(use, "is read too early: delay slots are missing");
    }
}

void Scoreboard::check_write(RegisterUse use, LaneMask lanes) const {
    check_arrived(use, lanes);
    if (ss_sources_.has(use, lanes) || sy_sources_.has(use, lanes))
        fail_hazard(use, "is still being read: (ss) is missing");
}

void Scoreboard::note_alu_write(RegisterUse use, LaneMask lanes) {
    for (unsigned unit = use.first_unit(); unit < use.first_unit() + use.units(); ++unit) {
        AluWrite& write = alu_writes_[unit];
        write = {slot_ + use.slot, write.slot == slot_ + use.slot ? write.lanes | lanes : lanes, use.half};
    }
}

void Scoreboard::issue(const Instruction& instruction, const Footprint& footprint, LaneMask lanes, bool wide) {
    wait(instruction.ss, instruction.sy);
    if (fence_needs_ss_ || (fence_needs_sy_ && instruction.op != Op::Nop))
        fail(ErrorKind::Fault, "a fence must be followed by (sy) and (ss)");
    if (const_stored_ && (footprint.reads_const || instruction.op == Op::Shpe))
        fail(ErrorKind::Fault, "a constant is still being stored: (ss) is missing");
    for (const RegisterUse use : footprint.reads)
        check_read(use, lanes, instruction.is_alu());
    for (const RegisterUse use : footprint.writes)
        check_write(use, lanes);

    const Sync result = result_sync(instruction);
    if (result != Sync::None) {
        for (const RegisterUse use : footprint.writes)
            (result == Sync::Ss ? ss_results_ : sy_results_).add(use, lanes);
        uint64_t& ready = result == Sync::Ss ? ss_ready_ : sy_ready_;
        ready = std::max(ready, cycle_ + instruction.slots() + result_latency(instruction, wide));
    }
    if (const Sync sources = source_sync(instruction); sources != Sync::None)
        for (const RegisterUse use : footprint.reads)
            (sources == Sync::Ss ? ss_sources_ : sy_sources_).add(use, lanes);
    const_stored_ |= instruction.op == Op::Stc;
    if (instruction.op == Op::Fence)
        fence_needs_ss_ = fence_needs_sy_ = true;
}

void Scoreboard::retire(const Instruction& instruction, const Footprint& footprint, LaneMask lanes) {
    for (const RegisterUse use : footprint.writes)
        note_alu_write(use, result_sync(instruction) == Sync::None ? lanes : 0);
    slot_ += delay_slots_filled(instruction);
    cycle_ += instruction.slots() + instruction.nop;
}

uint64_t Scoreboard::take_cycles() {
    return cycle_ - std::exchange(cycles_taken_, cycle_);
}

} // namespace tepui::adreno

// What is still in flight in a wave, lane by lane, and the time that waiting for it takes.
//
// It enforces the rules of isa/hazards.h on the path that a run really takes. It shares no state with HazardState, by
// which the compiler placed its flags, so that each checks the other. Every instruction passes through it, so a check
// first looks only at whether a register is busy in any lane. The lanes matter only where it is.
#pragma once

#include <memory>

#include "freedreno/simulator/program.h"

namespace tepui::adreno {

class Scoreboard {
public:
    Scoreboard();

    void reset();
    // Applies the instruction's flags, and faults on any hazard.
    void issue(const Step& step, LaneMask lanes) {
        if (step.instruction.ss || step.instruction.sy || next_needs_ss_ || next_needs_sy_)
            synchronize(step);
        if (step.reads_const && (const_stored_ || const_loaded_))
            fail_const();
        for (const Touch& touch : step.reads)
            check_read(touch, lanes);
        for (const Touch& touch : step.writes)
            check_write(touch, lanes);
    }
    // Notes what the instruction has started, once it has run.
    void retire(const Step& step, LaneMask lanes, bool wide) {
        if (step.result == Sync::None && step.category <= 3) {
            for (const Touch& touch : step.writes)
                note_alu_write(touch, lanes);
        } else {
            start_unit(step, lanes, wide);
        }
        slot_ += step.delay_slots;
        cycle_ += step.issue_slots;
    }

    void start_prefetch(RegisterUse result, LaneMask lanes, unsigned latency);

    // For registers that a step does not list: those indexed by a0.x, and outputs.
    void check_arrived(const Touch& touch, LaneMask lanes) const {
        if (((busy_[touch.first_unit] | busy_[touch.last_unit]) & results) != 0)
            check_busy(touch, lanes, results);
    }
    void check_read(const Touch& touch, LaneMask lanes) const {
        check_arrived(touch, lanes);
        if (is_early(touch, touch.first_unit, lanes) || is_early(touch, touch.last_unit, lanes))
            fail_early(touch);
    }
    void check_write(const Touch& touch, LaneMask lanes) const {
        if ((busy_[touch.first_unit] | busy_[touch.last_unit]) != 0)
            check_busy(touch, lanes, everything);
    }
    void note_alu_write(const Touch& touch, LaneMask lanes) {
        const uint64_t stamp = 2 * (slot_ + touch.use.slot) + touch.use.half;
        for (const unsigned unit : {touch.first_unit, touch.last_unit}) {
            lanes_->written[unit] = stamps_[unit] == stamp ? lanes_->written[unit] | lanes : lanes;
            stamps_[unit] = stamp;
        }
    }

    // The estimated cycles since the last call.
    uint64_t take_cycles();

private:
    // The ways in which a unit, which is half a register, can be busy.
    enum Wait : uint8_t { SyResult, SsResult, SySource, SsSource, ScalarFull, ScalarHalf, ScalarSource, WaitCount };
    static constexpr uint8_t results = 1 << SyResult | 1 << SsResult | 1 << ScalarFull | 1 << ScalarHalf;
    static constexpr uint8_t everything = (1 << WaitCount) - 1;

    // An entry has a meaning only while `busy_` or `stamps_` says so.
    struct Lanes {
        std::array<std::array<LaneMask, WaitCount>, unit_count> waiting;
        std::array<LaneMask, unit_count> written;
    };

    bool is_early(const Touch& touch, unsigned unit, LaneMask lanes) const {
        const uint64_t stamp = stamps_[unit];
        return slot_ + touch.use.slot <= stamp / 2 + touch.delays[stamp % 2] && (lanes_->written[unit] & lanes) != 0;
    }
    void synchronize(const Step& step);
    void wait(bool ss, bool sy);
    void release(Wait kind);
    void mark(const Touch& touch, Wait kind, LaneMask lanes);
    void start_unit(const Step& step, LaneMask lanes, bool wide);
    void start_scalar(const Step& step, LaneMask lanes);
    void check_busy(const Touch& touch, LaneMask lanes, uint8_t kinds) const;
    [[noreturn]] static void fail_early(const Touch& touch);
    [[noreturn]] void fail_const() const;

    std::array<uint8_t, unit_count> busy_{}; // a bit for each Wait
    std::array<std::vector<uint16_t>, WaitCount> busy_units_;
    std::array<uint64_t, unit_count> stamps_{}; // twice the slot of the last ALU write, and one more for a half
    std::unique_ptr<Lanes> lanes_;
    bool scalar_alu_busy_ = false;
    bool const_stored_ = false;
    bool const_loaded_ = false;
    bool next_needs_ss_ = false;
    bool next_needs_sy_ = false;
    uint64_t slot_ = 0; // counts the slots that fill delays
    uint64_t cycle_ = 0;
    uint64_t cycles_taken_ = 0;
    uint64_t ss_ready_ = 0;
    uint64_t sy_ready_ = 0;
};

} // namespace tepui::adreno

// What is still in flight in a wave, lane by lane, and the time that waiting for it takes.
//
// It enforces the rules of isa/hazards.h on the path that a run really takes. It shares no state with HazardState, by
// which the compiler placed its flags, so that each checks the other.
#pragma once

#include <vector>

#include "freedreno/isa/footprint.h"
#include "freedreno/simulator/state.h"

namespace tepui::adreno {

class Scoreboard {
public:
    void reset();
    // Applies the instruction's flags, faults on any hazard, and notes what it starts.
    void issue(const Instruction& instruction, const Footprint& footprint, LaneMask lanes, bool wide);
    // After the instruction has run.
    void retire(const Instruction& instruction, const Footprint& footprint, LaneMask lanes);

    // For registers that the footprint does not list: those indexed by a0.x, and outputs.
    void check_read(RegisterUse use, LaneMask lanes, bool by_alu) const;
    void check_arrived(RegisterUse use, LaneMask lanes) const;
    void check_write(RegisterUse use, LaneMask lanes) const;
    void note_alu_write(RegisterUse use, LaneMask lanes);

    // The estimated cycles since the last call.
    uint64_t take_cycles();

private:
    // For each half register, the lanes that wait for one flag.
    class Pending {
    public:
        void add(RegisterUse use, LaneMask lanes);
        bool has(RegisterUse use, LaneMask lanes) const {
            return ((lanes_[use.first_unit()] | lanes_[use.first_unit() + use.units() - 1]) & lanes) != 0;
        }
        void clear();

    private:
        std::array<LaneMask, unit_count> lanes_{};
        std::vector<uint16_t> touched_;
    };
    struct AluWrite {
        uint64_t slot = 0;
        LaneMask lanes = 0;
        bool half = false;
    };

    void wait(bool ss, bool sy);

    Pending ss_results_, sy_results_, ss_sources_, sy_sources_;
    std::array<AluWrite, unit_count> alu_writes_{};
    bool const_stored_ = false;
    bool fence_needs_ss_ = false;
    bool fence_needs_sy_ = false;
    uint64_t slot_ = 0; // counts the slots that fill delays
    uint64_t cycle_ = 0;
    uint64_t cycles_taken_ = 0;
    uint64_t ss_ready_ = 0;
    uint64_t sy_ready_ = 0;
};

} // namespace tepui::adreno

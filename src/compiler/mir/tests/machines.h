// Three register files in the manner of real ones, and a made-up instruction set to exercise them.
#pragma once

#include "compiler/mir/scheduling/schedule.h"

namespace tepui::mir::test {

enum TestOpcode : uint16_t {
    kMix, // each def is a hash of the payload and all sources
    kLoad, // the same, with a long latency
    kStore, // adds the sources to each active lane's output
    kMoveIf, // def = source 1 in the active lanes; tied to source 0
    kCount, // def = source + 1, or 0 without a source
    kBranchBelow, // taken if source 0 is below the payload
    kTest, // picks the lanes for the next kNarrow
    // The lane mask. The payload numbers the if or loop.
    kNarrow,
    kFlip,
    kRestore,
    kEnterLoop,
    kNoteBreak,
    kParkBreak,
    kParkContinue,
    kWake,
    kLeaveLoop,
    kBranchNoLanes,
    kBranchLoopDone,
    kBranchIterationDone,
};

constexpr const char* kTestOpcodeNames[] = {"mix", "load", "store", "move_if", "count", "branch_below", "test"};

// A sort of value that generated programs use.
struct Kind {
    ClassId type;
    bool uniform; // computed only from uniform values
    unsigned weight;
    unsigned widest_tuple;
    bool recomputed = false; // never spilled: every def is rematerialisable
};

struct Machine {
    const char* name;
    Target target;
    std::vector<Kind> kinds; // the first is the ordinary per-lane kind, the second the ordinary uniform one
    Counts small_budget;
    bool software_masks = false;
};

const Machine& v3d_like();
const Machine& adreno_like();
const Machine& rdna_like();

class TestModel : public ScheduleModel {
public:
    Timing timing(const Program& program, const Instr& instr) const override;
};

} // namespace tepui::mir::test

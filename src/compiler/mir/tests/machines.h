// Three register files in the manner of real ones, and a made-up instruction set to exercise them.
#pragma once

#include "compiler/mir/scheduling/schedule.h"

namespace tepui::mir::test {

enum TestOpcode : uint16_t {
    Mix, // each def is a hash of the payload and all sources
    Load, // the same, with a long latency
    Store, // adds the sources to each active lane's output
    MoveIf, // def = source 1 in the active lanes; tied to source 0
    Count, // def = source + 1, or 0 without a source
    BranchBelow, // taken if source 0 is below the payload
    TestLanes, // picks the lanes for the next Narrow
    // The lane mask. The payload numbers the if or loop.
    Narrow,
    Flip,
    Restore,
    EnterLoop,
    NoteBreak,
    ParkBreak,
    LeaveLoop,
    BranchNoLanes,
    BranchLoopDone,
};

constexpr const char* test_opcode_names[] = {"mix", "load", "store", "move_if", "count", "branch_below", "test"};

// A sort of value that generated programs use.
struct Kind {
    ClassId type;
    bool uniform; // computed only from uniform values
    unsigned weight;
    unsigned widest_tuple;
    bool recomputed = false; // never spilled: every def is rematerialisable
    uint8_t extra = 0; // its ValueInfo::extra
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

// Turns structured control flow into changes of EXEC, the mask of active lanes, and manages a fragment shader's helper
// lanes. docs/amd-internals.md shows the sequences.
//
// A uniform branch is a real jump. For a divergent one the wave runs both arms, each with EXEC narrowed to its lanes,
// and a lane that leaves a loop stays off until all have left.
//
// Code may run with no lane active: in a short arm that is not jumped over, or after lanes have left. That is harmless
// until something reads a lane into an SGPR, exports or loops. need_lanes() must come before such code.
#pragma once

#include "amd/compiler/emitter.h"

namespace tepui::rdna {

// What the caller knows of a divergent `if` before its code.
struct BranchShape {
    bool loses_lanes = false; // a lane that enters may not come out, apart from the next case
    bool then_leaves = false; // the first arm ends in a break
    bool skip_then = false; // the arm is worth a jump when it has no lane
    bool skip_else = false;
    bool then_has_lanes = false; // the first arm is never empty
};

class ExecMask {
public:
    explicit ExecMask(Emitter& emitter) : e_(emitter), frames_(1) {}

    void begin_divergent_if(Operand condition, const BranchShape& shape);
    // Follows the caller's branch, which is taken to skip the first arm.
    void begin_uniform_if();
    void begin_else();
    void end_if();
    // `divergent` says that lanes may leave the loop at different times, and `discards` that some may not come back.
    void begin_loop(bool divergent, bool discards);
    void add_break();
    void end_loop();
    // Whether a break here leaves other lanes in the loop.
    bool break_is_partial() const { return frames_.back().partial; }

    // If EXEC may be empty here, makes an empty wave skip the rest of the region, or end.
    void need_lanes();

    // For a wave whose EXEC starts undefined, which lower_to_hardware() fills first of all.
    void start_with_all_lanes();
    bool has_all_lanes() const { return (exec_copy_.payload & Special) != 0; }

    // Starts tracking the lanes that are neither helpers nor discarded.
    void track_live_lanes();
    Operand live_lanes() { return e_.b.read(live_); }
    // Whole-quad mode turns on all four lanes of each quad that has a live one, so that derivatives can be taken.
    void enter_whole_quads();
    void leave_whole_quads();
    // Turns discarded lanes off for good, as the exports need. What a helper exports is ignored, as it covers no
    // sample.
    void keep_only_live_lanes(bool may_keep_helpers);
    bool in_whole_quads() const { return whole_quads_; }
    // Whether every quad here has all its lanes on, or none.
    bool has_whole_quads() const { return whole_quads_ && !has_discarded_ && !frames_.back().nested; }
    // Which lanes a discard switches off. The others go on as helpers.
    enum class Stop : uint8_t { None, DeadQuads, Discarded };
    void discard(Operand condition, Stop stop);
    // A wave that ends early inside a fragment shader's ordered section must say that it has left it.
    bool in_ordered_section = false;

    // Between the two, in one group, helper lanes are off.
    void begin_side_effect();
    void end_side_effect();

private:
    // A Guard is the branch that need_lanes() opens. It lasts until the end of the arm that it stands in.
    enum class Kind : uint8_t { Top, UniformIf, DivergentIf, Guard, Loop };
    // One open construct.
    struct Frame {
        Kind kind = Kind::Top;
        BranchShape shape;
        bool divergent_loop = false, discards = false;
        bool in_loop = false;
        bool partial = false; // within a divergent `if` of the innermost loop
        bool nested = false; // within any construct that changes EXEC
        bool in_else = false;
        bool was_maybe_empty = false; // before the construct
        bool lost_lanes = false; // somewhere in it, so that it may end with none
        Operand condition, saved; // `saved` is what the next step needs: see begin_else()
        Operand exec_copy; // as it was before the construct
    };

    Frame& push(Kind kind);
    void lanes_left();
    void end_guards();
    void set_exec_copy(Operand copy);

    Emitter& e_;
    std::vector<Frame> frames_;
    Operand exec_copy_; // if it is a register or all ones, it equals EXEC, and spares the next construct a copy
    Operand live_, quad_exec_;
    bool maybe_empty_ = false, whole_quads_ = false;
    bool has_discarded_ = false;
    bool demoted_ = false; // EXEC holds lanes that have been discarded
};

} // namespace tepui::rdna

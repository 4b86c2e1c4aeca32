#include "amd/compiler/exec_mask.h"

#include "util/error.h"

namespace tepui::rdna {

ExecMask::Frame& ExecMask::push(Kind kind) {
    const Frame& outer = frames_.back();
    const bool narrows = kind == Kind::DivergentIf || kind == Kind::Guard;
    frames_.push_back({.kind = kind,
                       .in_loop = outer.in_loop || kind == Kind::Loop,
                       .partial = kind != Kind::Loop && (outer.partial || narrows),
                       .nested = outer.nested || (kind != Kind::UniformIf && kind != Kind::Guard),
                       .was_maybe_empty = maybe_empty_,
                       .exec_copy = exec_copy_});
    return frames_.back();
}

void ExecMask::set_exec_copy(Operand copy) {
    exec_copy_ = copy;
    e_.forget_shared();
}

// Called once lanes may have left for good. Directly in a loop, the wave leaves it as soon as it has no lane, which is
// how a divergent loop ends.
void ExecMask::lanes_left() {
    Frame& frame = frames_.back();
    frame.lost_lanes = true;
    exec_copy_ = {};
    maybe_empty_ = !frame.in_loop || frame.partial;
    if (maybe_empty_)
        return;
    e_.flow.begin_mask();
    e_.branch(Op::s_cbranch_execz);
    e_.flow.branch_to_exit();
}

void ExecMask::begin_divergent_if(Operand condition, const BranchShape& shape) {
    Frame& frame = push(Kind::DivergentIf);
    frame.shape = shape;
    frame.condition = condition;
    e_.flow.begin_mask();
    // If lanes may be lost inside, the old EXEC must not be restored, so the lanes of the other arm are saved instead.
    if (shape.loses_lanes && !shape.then_leaves) {
        frame.saved = e_.mask_op(Op::s_andn2_b32, {special(exec), condition});
        e_.write_exec(Op::s_and_b32, {special(exec), condition});
    } else if (exec_copy_.is_register()) {
        frame.saved = exec_copy_;
        e_.write_exec(Op::s_and_b32, {special(exec), condition});
    } else if (has_all_lanes()) {
        frame.saved = exec_copy_;
        e_.write_exec(Op::s_mov_b32, {condition});
    } else {
        frame.saved = e_.mask_op(Op::s_and_saveexec_b32, {condition});
    }
    if (shape.skip_then && !shape.then_has_lanes)
        e_.branch(Op::s_cbranch_execz);
    e_.flow.begin_if(true);
    exec_copy_ = {};
    maybe_empty_ = !shape.skip_then && !shape.then_has_lanes;
}

void ExecMask::begin_uniform_if() {
    push(Kind::UniformIf);
    e_.flow.begin_if(false);
}

// Where no lane is lost, `saved` is EXEC before the `if`. Otherwise it holds the lanes of the other arm.
void ExecMask::begin_else() {
    end_guards();
    Frame& frame = frames_.back();
    frame.in_else = true;
    e_.flow.end_arm();
    if (frame.kind == Kind::UniformIf) {
        e_.flow.begin_else();
        set_exec_copy(frame.exec_copy);
        maybe_empty_ = frame.was_maybe_empty;
        return;
    }
    if (frame.shape.loses_lanes && !frame.shape.then_leaves) {
        const Operand survivors = e_.move(e_.mask_class(), special(exec));
        e_.write_exec(Op::s_mov_b32, {frame.saved});
        frame.saved = survivors;
    } else {
        e_.write_exec(Op::s_andn2_b32, {frame.saved, frame.shape.loses_lanes ? frame.condition : special(exec)});
    }
    if (frame.shape.skip_else)
        e_.branch(Op::s_cbranch_execz);
    e_.flow.begin_else();
    set_exec_copy({});
    maybe_empty_ = !frame.shape.skip_else;
}

void ExecMask::end_if() {
    end_guards();
    const Frame frame = frames_.back();
    frames_.pop_back();
    e_.flow.end_arm();
    set_exec_copy(frame.lost_lanes ? Operand{} : frame.exec_copy);
    maybe_empty_ = frame.was_maybe_empty;
    if (frame.kind == Kind::UniformIf) {
        // Directly in a loop, lanes_left() has already seen to an empty wave.
        frames_.back().lost_lanes |= frame.lost_lanes;
        maybe_empty_ |= frame.lost_lanes && (!frame.in_loop || frame.partial);
    } else if (!frame.shape.loses_lanes && !frame.shape.then_leaves) {
        e_.write_exec(Op::s_mov_b32, {frame.saved});
        exec_copy_ = frame.saved;
    } else {
        if (!frame.shape.then_leaves)
            e_.write_exec(Op::s_or_b32, {special(exec), frame.saved});
        lanes_left();
    }
    e_.flow.end_if();
}

void ExecMask::begin_loop(bool divergent, bool discards) {
    Frame& frame = push(Kind::Loop);
    frame.divergent_loop = divergent;
    frame.discards = discards;
    if (divergent) {
        e_.flow.begin_mask();
        frame.saved = exec_copy_.is_register() ? exec_copy_ : e_.move(e_.mask_class(), special(exec));
    }
    e_.flow.begin_loop(divergent);
    set_exec_copy(divergent ? Operand{} : exec_copy_);
}

void ExecMask::add_break() {
    const bool partial = break_is_partial();
    e_.flow.add_break(partial);
    if (!partial)
        return;
    // The lanes go off at once, unless the flip to the other arm comes next.
    if (frames_.back().kind != Kind::DivergentIf || frames_.back().in_else)
        e_.write_exec(Op::s_mov_b32, {imm(0)});
    size_t owner = frames_.size() - 1;
    while (frames_[owner].kind == Kind::Guard)
        frames_[--owner].shape.loses_lanes = true;
    frames_.back().lost_lanes = true;
}

void ExecMask::end_loop() {
    const Frame frame = frames_.back();
    TEPUI_CHECK(frame.kind == Kind::Loop);
    frames_.pop_back();
    e_.flow.begin_latch();
    e_.flow.end_loop();
    maybe_empty_ = false;
    set_exec_copy(frame.divergent_loop ? frame.saved : frame.exec_copy);
    if (frame.discards) {
        // Helper lanes come back as long as their quad has a live one.
        const Operand live = whole_quads_ ? e_.mask_op(Op::s_wqm_b32, {live_}) : live_;
        e_.write_exec(Op::s_and_b32, {frame.saved, live});
        lanes_left();
    } else if (frame.divergent_loop) {
        e_.write_exec(Op::s_mov_b32, {frame.saved});
    }
    e_.flow.end_mask();
}

void ExecMask::need_lanes() {
    if (!maybe_empty_)
        return;
    maybe_empty_ = false;
    // Only discards can leave the outermost region without lanes.
    if (frames_.back().kind == Kind::Top) {
        e_.emit(EndIfNoLane, {}, {}, {.imm = in_ordered_section ? 1 : 0});
        return;
    }
    // As a uniform branch, so that copies on the path that skips never run for lanes that did not.
    push(Kind::Guard);
    e_.branch(Op::s_cbranch_execz);
    e_.flow.begin_if(false);
}

void ExecMask::end_guards() {
    while (frames_.back().kind == Kind::Guard) {
        const bool lost_lanes = frames_.back().lost_lanes;
        frames_.pop_back();
        frames_.back().lost_lanes |= lost_lanes;
        e_.flow.end_arm();
        e_.flow.begin_else();
        e_.flow.end_arm();
        e_.flow.end_if();
        set_exec_copy({});
        maybe_empty_ = true;
    }
}

void ExecMask::start_with_all_lanes() {
    exec_copy_ = special(*find_inline_constant(~0U, Type::B32));
}

void ExecMask::keep_only_live_lanes(bool may_keep_helpers) {
    if (demoted_ || (whole_quads_ && (has_discarded_ || !may_keep_helpers)))
        leave_whole_quads();
}

void ExecMask::track_live_lanes() {
    live_ = e_.b.variable(e_.mask_class());
    e_.b.assign(live_, e_.move(e_.mask_class(), special(exec)));
}

void ExecMask::enter_whole_quads() {
    e_.write_exec(Op::s_wqm_b32, {special(exec)});
    whole_quads_ = true;
}

void ExecMask::leave_whole_quads() {
    const Operand live = live_lanes();
    e_.write_exec(Op::s_mov_b32, {live});
    whole_quads_ = demoted_ = false;
    exec_copy_ = live;
    maybe_empty_ |= has_discarded_;
}

void ExecMask::discard(Operand condition, Stop stop) {
    const Operand lanes = frames_.back().nested ? e_.mask_op(Op::s_and_b32, {condition, special(exec)}) : condition;
    e_.b.assign(live_, e_.mask_op(Op::s_andn2_b32, {live_, lanes}));
    has_discarded_ = true;
    demoted_ |= stop != Stop::Discarded;
    if (stop == Stop::None)
        return;
    e_.flow.begin_mask();
    if (stop == Stop::Discarded)
        e_.write_exec(Op::s_andn2_b32, {special(exec), condition});
    else
        e_.write_exec(Op::s_and_b32, {special(exec), e_.mask_op(Op::s_wqm_b32, {live_})});
    lanes_left();
    e_.flow.end_mask();
}

void ExecMask::begin_side_effect() {
    if (!whole_quads_ && !demoted_)
        return;
    const Operand live = live_lanes();
    e_.b.begin_group();
    quad_exec_ = e_.mask_op(Op::s_and_saveexec_b32, {live});
}

void ExecMask::end_side_effect() {
    if (!whole_quads_ && !demoted_)
        return;
    e_.write_exec(Op::s_mov_b32, {quad_exec_});
    e_.b.end_group();
}

} // namespace tepui::rdna

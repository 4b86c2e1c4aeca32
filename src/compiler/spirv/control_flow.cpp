// Turns structured control flow into nir's. The reader follows one path at a time, with the open constructs on a
// stack. A path ends at the end of its construct or at a jump; end_path() then goes on with the next branch or with the
// merge block. Each block is read once for each inlined call, and a block that is reached twice is refused.
#include <utility>

#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

// Selection and loop controls use the same two bits.
nir::Hint hint_of(uint32_t control) {
    if ((control & SpvLoopControlUnrollMask) != 0)
        return nir::Hint::Expand;
    return (control & SpvLoopControlDontUnrollMask) != 0 ? nir::Hint::Keep : nir::Hint::None;
}

bool is_loop(const Construct& construct) {
    return construct.kind == Construct::Kind::LoopBody || construct.kind == Construct::Kind::LoopContinue;
}

constexpr const char* unstructured = "the control flow is not structured";

} // namespace

void Reader::read_body() {
    while (!constructs_.empty()) {
        spend(1);
        if (path_ended_) {
            path_ended_ = false;
            end_path();
        } else {
            seek(next_);
            read_instruction();
        }
    }
}

bool Reader::read_control_flow() {
    switch (opcode()) {
    case SpvOpSelectionMerge:
    case SpvOpLoopMerge: break;
    case SpvOpBranch: follow(block_, block_at(1)); break;
    case SpvOpBranchConditional: read_conditional_branch(); break;
    case SpvOpSwitch: read_switch(); break;
    case SpvOpPhi: read_phi(); break;
    case SpvOpFunctionCall: read_call(); break;
    case SpvOpReturn:
    case SpvOpReturnValue: read_return(); break;
    case SpvOpKill:
    case SpvOpTerminateInvocation:
        require_stage(Stage::Fragment);
        b.terminate_if(b.boolean(true));
        path_ended_ = true;
        break;
    case SpvOpUnreachable: path_ended_ = true; break;
    default: return false;
    }
    return true;
}

Construct& Reader::open_construct(Construct::Kind kind, BlockRow merge) {
    if (constructs_.size() == max_nesting)
        over_limit("the nesting of control flow and calls", max_nesting + 1, max_nesting);
    const ConstructRow position(constructs_.size());
    Construct construct{kind};
    construct.header = block_;
    construct.merge = merge;
    construct.tail_of = position;
    if (position != 0) {
        construct.innermost_loop = is_loop(construct) ? position : constructs_.back().innermost_loop;
        construct.tail_of = merge == no_block ? constructs_.back().tail_of : position;
    }
    if (merge != no_block) {
        construct.outer_role = std::exchange(blocks_[merge].role, Block::Role::Merge);
        construct.outer_construct = std::exchange(blocks_[merge].construct, position);
    }
    return constructs_.emplace_back(construct);
}

void Reader::close_construct() {
    const Construct construct = constructs_.back();
    constructs_.pop_back();
    if (construct.merge != no_block) {
        blocks_[construct.merge].role = construct.outer_role;
        blocks_[construct.merge].construct = construct.outer_construct;
    }
    if (construct.merged)
        go_to(construct.merge);
    else
        path_ended_ = true;
}

// Takes an edge, and first stores the values that it passes to phis.
void Reader::follow(BlockRow from, BlockRow to) {
    if (blocks_[to].has_phis && b.reachable())
        store_phis(from, to);
    go_to(to);
}

// There are three kinds of target: a merge block, continue target or case of an open construct, which ends this path;
// a block that this call has already read, which must be the back edge of a loop; and a new block, which is read next.
void Reader::go_to(BlockRow target) {
    Block& block = blocks_[target];
    if (!b.reachable()) {
        path_ended_ = true;
    } else if (block.role != Block::Role::None) {
        require(block.construct < constructs_.size(), unstructured);
        Construct& construct = constructs_[block.construct];
        construct.merged |= block.role == Block::Role::Merge;
        construct.continued |= block.role == Block::Role::Continue;
        if (block.role == Block::Role::Case) {
            require(block.fall_variable != no_variable, unstructured);
            b.store_element(block.fall_variable, 0, b.boolean(true));
        }
        if (block.role != Block::Role::Merge || !is_loop(construct))
            return exit_construct(block.construct);
        require(block.construct == constructs_.back().innermost_loop, unstructured);
        b.emit_break();
        path_ended_ = true;
    } else if (block.visited_in == constructs_[call_].instance) {
        const Construct& loop = constructs_[constructs_.back().tail_of];
        require(loop.kind == Construct::Kind::LoopContinue && loop.header == target, unstructured);
        constructs_[constructs_.back().tail_of].continued = true;
        path_ended_ = true;
    } else {
        block.visited_in = constructs_[call_].instance;
        block_ = target;
        if (block.merge != 0 && (words_[block.merge] & SpvOpCodeMask) == SpvOpLoopMerge)
            begin_loop(target);
        next_phi_variable_ = block.first_phi_variable;
        next_ = block.start;
    }
}

// Whether going to the block takes a `break` or a `leave`.
bool Reader::is_jump(BlockRow target) const {
    const Block& block = blocks_[target];
    if (block.role == Block::Role::None || block.construct >= constructs_.size())
        return false;
    return block.construct != constructs_.back().tail_of ||
           (block.role == Block::Role::Merge && is_loop(constructs_[block.construct]));
}

void Reader::exit_construct(ConstructRow construct) {
    if (constructs_.back().tail_of != construct) {
        require(constructs_[construct].has_label, unstructured);
        b.leave(constructs_[construct].label);
    }
    path_ended_ = true;
}

// nir's loops have no `continue`. If one is needed, the body goes into a block that it leaves, and the continue
// construct follows that block.
void Reader::begin_loop(BlockRow header) {
    read_lines_of(blocks_[header]);
    seek(blocks_[header].merge);
    const BlockRow merge = block_at(1), continue_target = block_at(2);
    require(merge != header && merge != continue_target, unstructured);
    b.begin_loop(hint_of(word(3)));
    const bool has_body = continue_target != header;
    Construct& loop = open_construct(has_body ? Construct::Kind::LoopBody : Construct::Kind::LoopContinue, merge);
    if (!has_body)
        return;
    Block& target = blocks_[continue_target];
    require(target.role == Block::Role::None, unstructured);
    target.role = Block::Role::Continue;
    target.construct = loop.tail_of;
    loop.other = continue_target;
    loop.has_label =
        target.predecessors > 1 ||
        (target.predecessors == 1 && last_top_level_block(header, continue_target, merge) != continue_target);
    if (loop.has_label)
        loop.label = b.begin_block();
}

void Reader::read_conditional_branch() {
    const Value condition = number(1, 1, 1);
    const uint32_t branch = at_;
    const BlockRow from = block_, on_true = block_at(2), on_false = block_at(3);
    BlockRow merge = no_block;
    nir::Hint hint = nir::Hint::None;
    if (blocks_[from].merge != 0 && (words_[blocks_[from].merge] & SpvOpCodeMask) == SpvOpSelectionMerge) {
        seek(blocks_[from].merge);
        merge = block_at(1);
        hint = hint_of(word(2));
        seek(branch);
    }
    // A conditional break or continue has no merge block. It becomes a one-armed if, and the path goes on after it.
    if (merge == no_block && (is_jump(on_true) || is_jump(on_false))) {
        const bool jumps_on_true = is_jump(on_true);
        b.begin_if(jumps_on_true ? condition : b.inot(condition));
        follow(from, jumps_on_true ? on_true : on_false);
        b.end_if();
        path_ended_ = false;
        return follow(from, jumps_on_true ? on_false : on_true);
    }
    const bool is_two_way = on_true != on_false;
    open_construct(Construct::Kind::Then, merge).other = on_false;
    b.begin_if(is_two_way ? condition : b.boolean(true), hint);
    follow(from, on_true);
}

// Goes on with what comes after the path that has ended: the next arm of the innermost construct, or its merge block.
void Reader::end_path() {
    Construct& construct = constructs_.back();
    switch (construct.kind) {
    case Construct::Kind::Call: return finish_call();
    case Construct::Kind::Switch: return end_case();
    case Construct::Kind::Then:
        construct.kind = Construct::Kind::Else;
        b.begin_else();
        return follow(construct.header, construct.other);
    case Construct::Kind::Else: b.end_if(); return close_construct();
    case Construct::Kind::LoopBody:
        if (std::exchange(construct.has_label, false))
            b.end_block();
        construct.kind = Construct::Kind::LoopContinue;
        blocks_[construct.other].role = Block::Role::None;
        if (std::exchange(construct.continued, false))
            return go_to(construct.other);
        [[fallthrough]];
    case Construct::Kind::LoopContinue:
        if (!construct.continued && b.reachable()) // only discarded lanes get here
            b.emit_break();
        b.end_loop();
        return close_construct();
    }
}

} // namespace tepui::spirv

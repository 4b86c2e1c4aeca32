// Selects branches, loops, phis and discards. This file decides what each construct needs, and ExecMask emits it.
#include "amd/compiler/selector.h"

namespace tepui::rdna {
namespace {

// An arm that costs less than this many instructions is run even when no lane takes it, since a jump costs as much.
// Memory accesses and loops are always jumped over.
constexpr uint32_t worth_a_jump = 16;

uint32_t flow_cost(const nir::Shader& shader, const nir::Instr& instr) {
    if (instr.is_constant_or_undef() || instr.op == nir::Op::vec || instr.op == nir::Op::load_scalar_argument ||
        instr.op == nir::Op::load_vector_argument || ScalarLoads::is_batched(shader, instr))
        return 0;
    const bool cheap = instr.has(nir::trait::alu | nir::trait::discard) || instr.info().memory == nir::Memory::Shared ||
                       (instr.has(nir::trait::control) && instr.op != nir::Op::loop) || instr.op == nir::Op::phi ||
                       instr.op == nir::Op::load_interpolated || instr.op == nir::Op::target_alu ||
                       instr.op == nir::Op::count_lanes_below || instr.op == nir::Op::lowest_lanes;
    return cheap ? 1 : worth_a_jump;
}

} // namespace

// Whether a fragment shader's helper lanes must be on for it. Quad operations are among the shuffles.
bool Selector::reads_helper_lanes(const NirInstr& instr) const {
    return instr.has(nir::trait::quad) || instr.op == NirOp::shuffle || instr.op == NirOp::target_shuffle ||
           (instr.op == NirOp::load_interpolated && traits().has_attribute_ring) ||
           (arguments_.keeps_helpers && instr.has(nir::trait::subgroup));
}

// While derivatives are still to come, a discarded lane goes on as a helper. A later loop might then never end for it,
// so a terminated lane stops after all, and a demoted one once its quad has no live lane.
ExecMask::Stop Selector::stopped_lanes(nir::InstrId index) const {
    using enum ExecMask::Stop;
    const NirInstr& instr = (*shader_)[index];
    if (!instr.has(nir::trait::discard))
        return None;
    const bool terminates = instr.op == NirOp::terminate_if;
    if (last_quad_use_ == 0 || (terminates && arguments_.terminates_at_once))
        return Discarded;
    return index >= last_loop_end_ ? None : terminates || index > last_quad_use_ ? Discarded : DeadQuads;
}

// Finds what must be known of a construct before its code is selected.
void Selector::analyze_flow() {
    const nir::Shader& shader = *shader_;
    nir::InstrId outermost_end;
    last_quad_use_ = last_loop_end_ = nir::no_instr;
    for (nir::InstrId i = nir::first_instr; i < shader.size(); ++i) {
        const NirInstr& instr = shader[i];
        if (i > outermost_end && (instr.op == NirOp::if_ || instr.op == NirOp::loop))
            outermost_end = shader.end_of(i);
        if (instr.op == NirOp::endloop)
            last_loop_end_ = i;
        if (shader.stage() == Stage::Fragment && reads_helper_lanes(instr))
            last_quad_use_ = std::max(i, outermost_end);
    }
    if (!shader.ops.has(NirOp::if_) && !shader.ops.has(NirOp::loop))
        return;
    totals_.assign(shader.size() + 1, {});
    for (nir::InstrId i; i < shader.size(); ++i)
        totals_[i + 1] = {totals_[i].cost + flow_cost(shader, shader[i]),
                          totals_[i].stops + (stopped_lanes(i) != ExecMask::Stop::None)};
    first_break_.assign(shader.size() + 1, nir::InstrId(shader.size()));
    for (nir::InstrId i(shader.size()); i-- > 1;) {
        const NirInstr& instr = shader[i];
        if (instr.op != NirOp::endloop)
            first_break_[i] =
                instr.op == NirOp::break_ ? i : first_break_[(instr.op == NirOp::loop ? instr.partner() : i) + 1];
    }
}

// After a divergent construct, each edge merges the bits of its own lanes into a boolean phi. So that starts as false,
// and no undefined bit stays in the mask.
void Selector::make_phi_variables(nir::InstrId marker) {
    const NirInstr& join = (*shader_)[marker];
    phis_->declare(marker, [&](nir::InstrId phi) -> mir::ClassId {
        return (*shader_)[phi].bit_size == 1 ? e_.mask_class()
                                             : mir::ClassId(files_[phi] == File::Scalar ? Sgpr : Vgpr);
    });
    if (join.op == NirOp::loop || !divergent_[join.partner()])
        return;
    for (const nir::InstrId phi : shader_->phis(marker))
        if ((*shader_)[phi].bit_size == 1)
            e_.b.assign((*phis_)[phi], e_.move(e_.mask_class(), imm(0)));
}

Operand Selector::phi_source(nir::InstrId phi, Value value) {
    const mir::ClassId type = (*phis_)[phi].type;
    if ((*shader_)[phi].bit_size == 1 && files_[phi] == File::Scalar && !is_scalar(value))
        return select_by_test(value, type, imm(-1), imm(0));
    if (!arguments_.zeroes_undefined && def(value).op == NirOp::undef && (*shader_)[phi].bit_size != 1)
        return Operand::undefined(type);
    const Operand operand = get(value);
    return operand.type == type ? operand : e_.move(type, operand);
}

// Passes the values of the edge at hand. With `merge_masks`, a boolean phi keeps the bits of the lanes that are off.
void Selector::assign_phis(bool merge_masks) {
    phis_->for_each_passed(index_, [&](nir::InstrId phi, Value value) {
        const Operand variable = (*phis_)[phi];
        if ((*shader_)[phi].bit_size != 1 || !merge_masks)
            return e_.b.assign(variable, phi_source(phi, value));
        const Operand bits = get(value), lanes = special(exec);
        const bool all = is_constant(bits) && bits.value != 0;
        // The other lanes of an `if` with an empty else often have a constant, which needs no merging.
        if (const NirInstr& edge = (*shader_)[index_]; edge.op == NirOp::else_) {
            const nir::InstrId end = edge.partner();
            if (const std::optional<uint32_t> others = constant(source((*shader_)[end], phi - end - 1)); others == 0U)
                return e_.b.assign(variable, all                    ? e_.move(e_.mask_class(), lanes)
                                             : is_fresh_mask(value) ? bits
                                                                    : e_.mask_op(Op::s_and_b32, {bits, lanes}));
            else if (others)
                return e_.b.assign(variable, e_.mask_op(Op::s_orn2_b32, {bits, lanes}));
        }
        // A lane breaks only once, so its bit is still clear.
        Operand merged = variable;
        if (all || (*shader_)[index_].op != NirOp::break_)
            merged = e_.mask_op(all ? Op::s_or_b32 : Op::s_andn2_b32, {variable, lanes});
        if (bits.is_register())
            merged = e_.mask_op(Op::s_or_b32, {merged, e_.mask_op(Op::s_and_b32, {bits, lanes})});
        if (!same_value(merged, variable))
            e_.b.assign(variable, merged);
    });
}

// What an empty else passes is put in place before the `if`, so that EXEC need not be flipped for it.
void Selector::hoist_else_values(nir::InstrId endif) {
    phis_->pass(endif, [&](nir::InstrId phi, Value value) {
        const Operand source = phi_source(phi, value);
        const bool lives_on = source.type == Vgpr && get(value).type == Vgpr && uses_.last[value.index()] > endif;
        return lives_on ? e_.b.copy(source) : source;
    });
}

// A comparison leaves the bits of inactive lanes clear, so it needs no masking while EXEC stays the same.
bool Selector::is_fresh_mask(Value condition) const {
    const NirInstr& instr = def(condition);
    return !is_scalar(condition) && instr.has(nir::trait::alu) && instr.op != NirOp::bcsel &&
           shader_->bit_size(source(instr, 0)) != 1 && condition.index() > block_start_ && !masks_.in_whole_quads();
}

// Branches on a uniform condition.
void Selector::branch_unless(Value condition) {
    if (is_fresh_mask(condition)) {
        const Operand mask = get(condition);
        e_.emit(BranchIfNoLane, {}, {&mask, 1}).flags |= mir::Instr::Terminator;
        return;
    }
    const Comparison test = scalar_test(condition);
    e_.b.begin_group();
    emit_test(test);
    e_.branch(Op::s_cbranch_scc0);
    e_.b.end_group();
}

void Selector::select_if(const NirInstr& instr) {
    const nir::InstrId middle = instr.partner(), end = (*shader_)[middle].partner();
    if (!divergent_[index_]) {
        masks_.need_lanes();
        make_phi_variables(end);
        branch_unless(source(instr, 0));
        return masks_.begin_uniform_if();
    }
    make_phi_variables(end);
    if (end == middle + 1)
        hoist_else_values(end);
    const bool then_leaves = (*shader_)[middle - 1].op == NirOp::break_;
    // A mask that is made here can be written straight to EXEC.
    const Value condition = source(instr, 0);
    const NirInstr& test = def(condition);
    const bool is_first_lane =
        masks_.has_all_lanes() &&
        (absorbable(condition, NirOp::elect) || (test.op == NirOp::inverse_ballot && constant(source(test, 0)) == 1U &&
                                                 (e_.wave_size == 32 || constant(source(test, 1)) == 0U)));
    const bool is_made_here = test.op == NirOp::lowest_lanes && uses_.count[condition.index()] == 1 &&
                              def(source(test, 0)).op == NirOp::load_scalar_argument;
    masks_.begin_divergent_if(is_first_lane  ? imm(1)
                              : is_made_here ? lowest_lanes(test)
                                             : e_.to_mask(get(condition)),
                              {.loses_lanes = totals_[end].stops != totals_[index_].stops ||
                                              leaves_loop(index_, middle - then_leaves) || leaves_loop(middle, end),
                               .then_leaves = then_leaves,
                               .skip_then = totals_[middle].cost - totals_[index_ + 1].cost >= worth_a_jump,
                               .skip_else = totals_[end].cost - totals_[middle + 1].cost >= worth_a_jump,
                               .then_has_lanes = is_first_lane});
}

void Selector::select_control(const NirInstr& instr) {
    const nir::Shader& shader = *shader_;
    switch (instr.op) {
    case NirOp::if_: select_if(instr); break;
    case NirOp::else_: {
        const nir::InstrId end = instr.partner();
        assign_phis(divergent_[shader[end].partner()] && end == index_ + 1);
        masks_.begin_else();
        break;
    }
    case NirOp::endif:
        if (const bool divergent = divergent_[instr.partner()];
            !divergent || shader[instr.partner()].partner() != index_ - 1)
            assign_phis(divergent);
        masks_.end_if();
        break;
    case NirOp::loop: {
        ++result_.loops;
        masks_.need_lanes();
        make_phi_variables(index_);
        make_phi_variables(instr.partner());
        assign_phis(false);
        const bool discards = totals_[instr.partner()].stops != totals_[index_].stops;
        masks_.begin_loop(divergent_[index_] || discards, discards);
        break;
    }
    case NirOp::break_: assign_phis(divergent_[instr.partner()]); return masks_.add_break();
    case NirOp::endloop:
        assign_phis(false);
        masks_.end_loop();
        break;
    default: unsupported(instr);
    }
    block_start_ = index_;
    built_tuples_.clear();
    if (instr.op != NirOp::if_ && instr.op != NirOp::loop) {
        loads_.end_region();
        --depth_;
    }
    if (instr.op != NirOp::endif && instr.op != NirOp::endloop) {
        loads_.begin_region();
        ++depth_;
    }
}

void Selector::select_discard(const NirInstr& instr) {
    const bool needs_no_helper = depth_ == 0 && !masks_.in_whole_quads();
    masks_.discard(get_source(instr, 0), needs_no_helper ? ExecMask::Stop::Discarded : stopped_lanes(index_));
    block_start_ = index_;
}

} // namespace tepui::rdna

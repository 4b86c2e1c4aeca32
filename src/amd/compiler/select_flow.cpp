// Branches, loops, phis and discards. Phis become mir variables, which each edge assigns.
#include "amd/compiler/selector.h"

namespace tepui::rdna {
namespace {

// An arm that costs less than this is run even when no lane takes it.
constexpr uint32_t worth_a_jump = 16;

uint32_t flow_cost(const nir::Shader& shader, const nir::Instr& instr) {
    if (instr.is_constant_or_undef() || instr.op == nir::Op::vec || ScalarData::serves(shader, instr))
        return 0;
    const bool cheap = instr.has(nir::trait::alu | nir::trait::discard) || instr.info().memory == nir::Memory::Shared ||
                       (instr.has(nir::trait::control) && instr.op != nir::Op::loop) || instr.op == nir::Op::phi ||
                       instr.op == nir::Op::load_varying;
    return cheap ? 1 : worth_a_jump;
}

} // namespace

// A lane that is terminated while its quad still needs it goes on as a helper, unless a loop could then trap it.
bool Selector::stops_lanes(uint32_t index) const {
    const NirInstr& instr = (*shader_)[index];
    return instr.has(nir::trait::discard) &&
           (last_quad_use_ == 0 || (instr.op == NirOp::terminate_if && index < last_loop_end_) ||
            (index > last_quad_use_ && index < last_loop_end_));
}

void Selector::analyze_flow() {
    const nir::Shader& shader = *shader_;
    uint32_t outermost_end = 0;
    last_quad_use_ = last_loop_end_ = 0;
    for (uint32_t i = 1; i < shader.size(); ++i) {
        const NirInstr& instr = shader[i];
        if (i > outermost_end && (instr.op == NirOp::if_ || instr.op == NirOp::loop))
            outermost_end = instr.op == NirOp::loop ? instr.partner() : shader[instr.partner()].partner();
        if (instr.op == NirOp::endloop)
            last_loop_end_ = i;
        if (reads_helper_lanes(instr) && shader.stage() == Stage::Fragment)
            last_quad_use_ = std::max(i, outermost_end);
    }
    if (!shader.ops.has(NirOp::if_) && !shader.ops.has(NirOp::loop))
        return;
    totals_.assign(shader.size() + 1, {});
    for (uint32_t i = 0; i < shader.size(); ++i)
        totals_[i + 1] = {totals_[i].cost + flow_cost(shader, shader[i]), totals_[i].stops + stops_lanes(i)};
    first_break_.assign(shader.size() + 1, mir::kNone);
    for (uint32_t i = shader.size(); i-- > 1;) {
        const NirInstr& instr = shader[i];
        if (instr.op != NirOp::endloop)
            first_break_[i] = instr.op == NirOp::break_
                                  ? i
                                  : first_break_[(instr.op == NirOp::loop ? uint32_t{instr.partner()} : i) + 1];
    }
}

// A boolean that lanes fill in turn starts out false, so that no undefined bit rides along in its mask.
void Selector::make_phi_variables(uint32_t marker) {
    const NirInstr& join = (*shader_)[marker];
    for (uint32_t phi = marker + 1; phi < shader_->size() && (*shader_)[phi].op == NirOp::phi; ++phi) {
        const bool boolean = (*shader_)[phi].bit_size == 1;
        const mir::ClassId number = homes_[phi] == Home::Scalar ? Sgpr : Vgpr;
        const Operand variable = values_[first_value_[phi] + 1] = e_.b.variable(boolean ? e_.mask_class() : number);
        if (boolean && join.op != NirOp::loop && divergent_[join.partner()])
            e_.b.assign(variable, e_.move(variable.type, imm(0)));
    }
}

Operand Selector::phi_source(uint32_t phi, Value value) {
    const mir::ClassId type = values_[first_value_[phi] + 1].type;
    if ((*shader_)[phi].bit_size == 1 && homes_[phi] == Home::Scalar && !is_scalar(value))
        return select_by_test(value, type, imm(-1), imm(0));
    const Operand operand = get(value);
    return operand.type == type ? operand : e_.move(type, operand);
}

// With `merge_masks`, a boolean phi keeps the bits of the lanes that are off.
void Selector::assign_phis(uint32_t marker, const NirInstr& edge, bool merge_masks) {
    uint32_t phi = marker;
    for (const Value value : shader_->sources(edge)) {
        const Operand variable = values_[first_value_[++phi] + 1];
        if ((*shader_)[phi].bit_size != 1 || !merge_masks) {
            e_.b.assign(variable, phi_source(phi, value));
            continue;
        }
        const Operand bits = get(value), lanes = special(exec);
        const bool all = is_constant(bits) && bits.value != 0;
        // A lane breaks only once, so its bit is still clear.
        Operand merged = variable;
        if (all || edge.op != NirOp::break_)
            merged = e_.mask_op(all ? Op::s_or_b32 : Op::s_andn2_b32, {variable, lanes});
        if (bits.is_register())
            merged = e_.mask_op(Op::s_or_b32, {merged, e_.mask_op(Op::s_and_b32, {bits, lanes})});
        if (!same_value(merged, variable))
            e_.b.assign(variable, merged);
    }
}

// What an empty else passes is put in place before the `if`, so that EXEC need not be flipped for it.
void Selector::hoist_else_values(uint32_t endif) {
    uint32_t phi = endif;
    for (const Value value : shader_->sources((*shader_)[endif])) {
        const Operand source = phi_source(++phi, value);
        const bool lives_on = source.type == Vgpr && get(value).type == Vgpr && uses_.last[value.index()] > endif;
        e_.b.assign(values_[first_value_[phi] + 1], lives_on ? e_.b.copy(source) : source);
    }
}

void Selector::branch_unless(Value condition) {
    const NirInstr& instr = def(condition);
    // A comparison leaves the bits of inactive lanes clear, so it needs no masking while EXEC stays the same.
    if (!is_scalar(condition) && instr.has(nir::trait::alu) && instr.op != NirOp::bcsel &&
        shader_->bit_size(source(instr, 0)) != 1 && condition.index() > block_start_ && !masks_.in_whole_quads()) {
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
    const uint32_t middle = instr.partner(), end = (*shader_)[middle].partner();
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
    masks_.begin_divergent_if(e_.to_mask(get_source(instr, 0)),
                              {.loses_lanes = totals_[end].stops != totals_[index_].stops ||
                                              leaves_loop(index_, middle - then_leaves) || leaves_loop(middle, end),
                               .then_leaves = then_leaves,
                               .skip_then = totals_[middle].cost - totals_[index_ + 1].cost >= worth_a_jump,
                               .skip_else = totals_[end].cost - totals_[middle + 1].cost >= worth_a_jump});
}

void Selector::select_control(const NirInstr& instr) {
    const nir::Shader& shader = *shader_;
    switch (instr.op) {
    case NirOp::if_: select_if(instr); break;
    case NirOp::else_: {
        const uint32_t end = instr.partner();
        assign_phis(end, instr, divergent_[shader[end].partner()] && end == index_ + 1);
        masks_.begin_else();
        break;
    }
    case NirOp::endif:
        if (const bool divergent = divergent_[instr.partner()];
            !divergent || shader[instr.partner()].partner() != index_ - 1)
            assign_phis(index_, instr, divergent);
        masks_.end_if();
        break;
    case NirOp::loop: {
        masks_.need_lanes();
        make_phi_variables(index_);
        make_phi_variables(instr.partner());
        assign_phis(index_, instr, false);
        const bool discards = totals_[instr.partner()].stops != totals_[index_].stops;
        masks_.begin_loop(divergent_[index_] || discards, discards);
        break;
    }
    case NirOp::break_:
        assign_phis(shader[instr.partner()].partner(), instr, divergent_[instr.partner()]);
        return masks_.add_break();
    case NirOp::endloop:
        assign_phis(instr.partner(), instr, false);
        masks_.end_loop();
        break;
    default: unsupported(instr);
    }
    block_start_ = index_;
    if (instr.op != NirOp::if_ && instr.op != NirOp::loop) {
        data_.end_region();
        --depth_;
    }
    if (instr.op != NirOp::endif && instr.op != NirOp::endloop) {
        data_.begin_region();
        ++depth_;
    }
}

void Selector::select_discard(const NirInstr& instr) {
    masks_.discard(get_source(instr, 0), stops_lanes(index_) || (depth_ == 0 && !masks_.in_whole_quads()));
    block_start_ = index_;
}

} // namespace tepui::rdna

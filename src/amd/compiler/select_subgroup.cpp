// Selects votes, ballots, broadcasts, shuffles, reductions and scans. The last three may need to change EXEC, so they
// stay pseudo instructions until expand_cross_lane().
#include <utility>

#include "amd/compiler/selector.h"
#include "compiler/nir/form/evaluate.h"

namespace tepui::rdna {

// v_mbcnt counts the bits of a mask that lie below the lane's own, in one half of a wave64.
Operand Selector::lane_id() {
    const Operand low = e_.shared(Op::v_mbcnt_lo_u32_b32, imm(-1), imm(0));
    return e_.wave_size == 32 ? low : e_.shared(Op::v_mbcnt_hi_u32_b32, imm(-1), low);
}

Operand Selector::mask_word(Operand mask, unsigned word) {
    if (e_.wave_size == 32)
        return word == 0 ? mask : imm(0);
    const Operand result = e_.b.value(Sgpr);
    e_.emit(MaskWord, {&result, 1}, {&mask, 1}, {.imm = int32_t(word)});
    return result;
}

Operand Selector::select_vote(const NirInstr& instr) {
    const bool any = instr.op == NirOp::vote_any;
    const Operand condition = get_source(instr, 0), result = e_.new_mask();
    e_.b.begin_group();
    emit_test({for_masks(any ? Op::s_and_b32 : Op::s_andn2_b32, e_.wave_size), special(exec), condition});
    e_.emit(for_masks(Op::s_cselect_b32, e_.wave_size), {result}, {imm(any ? -1 : 0), imm(any ? 0 : -1)});
    e_.b.end_group();
    return result;
}

// The mask itself, if the two are the words of a ballot in a wave64.
std::optional<Operand> Selector::whole_ballot(Value low, Value high) {
    low = shader_->scalar(low);
    if (e_.wave_size != 64 || def(low).op != NirOp::ballot || low.swizzle() != 0 ||
        shader_->scalar(high) != Value(low.index(), 2).channel(1))
        return std::nullopt;
    return statuses_.at(low.index());
}

// s_bfm cannot make a full mask, but the width of s_bfe has one more bit. That lies in the upper half of its operand,
// whose low 6 bits must be clear.
Operand Selector::lowest_lanes(const NirInstr& instr) {
    Operand count = get_scalar(source(instr, 0));
    uint32_t first_bit = instr.slot();
    if (first_bit > 8)
        count = e_.salu(Op::s_lshr_b32, count, imm(std::exchange(first_bit, 0)));
    const Operand width = is_constant(count) ? imm(count.value << (16 - first_bit))
                                             : e_.shared(Op::s_lshl_b32, count, imm(16 - first_bit));
    const Operand lanes = e_.new_mask();
    e_.emit(for_masks(Op::s_bfe_u32, e_.wave_size), {lanes}, {imm(-1), width});
    return lanes;
}

Operand Selector::select_inverse_ballot(const NirInstr& instr) {
    if (e_.wave_size == 32)
        return get_sgprs(source(instr, 0));
    if (const uint32_t low = constant(source(instr, 0)).value_or(~0U); low <= 64 && constant(source(instr, 1)) == 0U)
        return e_.move(e_.mask_class(), imm(low));
    if (const std::optional<Operand> mask = whole_ballot(source(instr, 0), source(instr, 1)))
        return *mask;
    const Operand words[] = {get_scalar(source(instr, 0)), get_scalar(source(instr, 1))}, mask = e_.new_mask();
    const Operand def = mask.early_clobber();
    e_.emit(MakeMask, {&def, 1}, words);
    return mask;
}

// `slot` is the control of a DPP move, or the pattern of a ds_swizzle.
Operand Selector::select_target_shuffle(const NirInstr& instr) {
    const Op op = Op(instr.kind());
    const Operand value = get_vgprs(source(instr, 0));
    const Fields fields{.imm = int32_t(instr.slot()),
                        .dpp = op == Op::v_mov_b32,
                        .reorderable = 1,
                        .active_only = instr.variant() != reads_inactive_lanes};
    const Operand result = e_.b.value(Vgpr);
    if (!source(instr, 1)) {
        e_.emit(op, {result}, {value}, fields);
        return result;
    }
    // The two scalar operands have room for one literal between them.
    Operand first = get_scalar(source(instr, 1));
    const Operand second = get_scalar(source(instr, 2));
    if (is_constant(first) && is_constant(second) && !find_inline_constant(first.value, Type::B32))
        first = e_.to_sgpr(first);
    if (op == Op::v_writelane_b32)
        e_.emit(op, {result.tied(2)}, {first, is_constant(second) ? imm(second.value % e_.wave_size) : second, value});
    else
        e_.emit(op, {result}, {value, first, second}, fields);
    return result;
}

// Takes the cheapest way that reaches the lane: v_readlane if it is uniform, DPP within a row of 16, ds_bpermute within
// a half of a wave64, and otherwise v_permlane64, shared VGPRs, or a loop with one turn for each lane that is asked
// for.
Operand Selector::select_shuffle(const NirInstr& instr) {
    const Value lane = source(instr, 1);
    const Operand value = get_vgprs(source(instr, 0)), result = e_.b.value(Vgpr);
    if (is_uniform(lane)) {
        const Operand scalar = e_.b.value(Sgpr), index = get_scalar(lane);
        e_.emit(Op::v_readlane_b32, {scalar}, {value, index});
        return e_.to_vgpr(scalar);
    }
    uint32_t distance = 64;
    for (unsigned i = 0; i < 2 && def(lane).op == NirOp::ixor; ++i)
        if (def(source(def(lane), i)).op == NirOp::load_subgroup_invocation)
            distance = constant(source(def(lane), 1 - i)).value_or(64);
    if (distance < 16)
        return e_.valu(Op::v_mov_b32, {value}, {.imm = int32_t(DppRowXmask + distance), .dpp = 1});
    const bool stays_in_half = distance < 32 || e_.wave_size == 32;
    const bool swaps_halves = info(Op::v_permlane64_b32).exists_in(arguments_.generation);
    if (!stays_in_half && !swaps_halves && !arguments_.has_shared_vgprs) {
        const Operand defs[] = {result.early_clobber(), e_.new_mask(), e_.new_mask(), e_.b.value(Sgpr)};
        const Operand srcs[] = {value, get(lane)};
        e_.emit(ShuffleLoop, defs, srcs);
        return result;
    }
    const Operand address = e_.valu(Op::v_lshlrev_b32, {imm(2), get(lane)});
    if (stays_in_half) {
        e_.emit(Op::ds_bpermute_b32, {result}, {address, value}, {.reorderable = 1});
        return result;
    }
    const Operand defs[] = {result.early_clobber(), e_.new_mask().early_clobber(), e_.new_mask().early_clobber()};
    const Operand srcs[] = {value, address};
    e_.emit(SharedShuffle, defs, srcs);
    (swaps_halves ? result_.uses_whole_wave_vgprs : result_.uses_shared_vgprs) = true;
    return result;
}

// Where all lanes add the same integer, as to a counter, it is enough to count them.
Operand Selector::select_uniform_sum(const NirInstr& instr) {
    const Operand each = get_source(instr, 0);
    if (instr.op == NirOp::reduce) {
        const Operand lanes = e_.salu(e_.wave_size == 64 ? Op::s_bcnt1_i32_b64 : Op::s_bcnt1_i32_b32, special(exec));
        return e_.to_vgpr(statuses_[index_] = e_.salu(Op::s_mul_i32, lanes, each));
    }
    Operand lanes = e_.valu(Op::v_mbcnt_lo_u32_b32, {special(exec), imm(instr.op == NirOp::inclusive_scan)});
    if (e_.wave_size == 64)
        lanes = e_.valu(Op::v_mbcnt_hi_u32_b32, {special(exec + 1), lanes});
    return constant(source(instr, 0)) == 1U ? lanes : e_.valu(Op::v_mul_lo_u32, {lanes, each});
}

Operand Selector::select_reduction(const NirInstr& instr) {
    const bool is_clustered =
        instr.op == NirOp::reduce && instr.cluster_size() != 0 && instr.cluster_size() < e_.wave_size;
    if (instr.reduction() == NirOp::iadd && is_scalar(source(instr, 0)) && !is_clustered)
        return select_uniform_sum(instr);
    const Op integer_op = vector_integer_opcode(instr.reduction());
    const Op combine = integer_op != Op::none ? integer_op : vector_float_opcode(instr.reduction());
    const uint32_t cluster = instr.op == NirOp::reduce && instr.cluster_size() != 0 ? instr.cluster_size() : 64;
    const Operand defs[] = {e_.b.value(Vgpr), e_.new_mask(), e_.b.value(Sgpr)};
    const Operand srcs[] = {e_.to_vgpr(get_source(instr, 0)), imm(nir::reduction_identity(instr.reduction(), 32)),
                            imm(unsigned(combine))};
    e_.emit(instr.op == NirOp::reduce           ? Reduce
            : instr.op == NirOp::inclusive_scan ? InclusiveScan
                                                : ExclusiveScan,
            defs, srcs, {.imm = int32_t(std::min(cluster, e_.wave_size))});
    result_.uses_whole_wave_vgprs = true;
    // The total of a whole wave64 is read from a lane, so it is in the SGPR too.
    if (instr.op == NirOp::reduce && cluster >= e_.wave_size && e_.wave_size == 64)
        statuses_[index_] = defs[2];
    return defs[0];
}

bool Selector::select_subgroup(const NirInstr& instr) {
    switch (instr.op) {
    case NirOp::elect:
        set(e_.mask_op(Op::s_lshl_b32, {imm(1), e_.salu(for_masks(Op::s_ff1_i32_b32, e_.wave_size), special(exec))}));
        return true;
    case NirOp::vote_any:
    case NirOp::vote_all: set(select_vote(instr)); return true;
    case NirOp::ballot: {
        const Operand mask = e_.mask_op(Op::s_and_b32, {get_source(instr, 0), special(exec)});
        statuses_[index_] = mask;
        for (unsigned i = 0; i < 4; ++i)
            set(i < 2 ? mask_word(mask, i) : imm(0), i);
        return true;
    }
    case NirOp::read_first_lane:
    case NirOp::read_lane: {
        const Operand value = get_source(instr, 0);
        Operand result = value;
        if (const Value from = shader_->scalar(source(instr, 0));
            def(from).op == NirOp::reduce && statuses_.contains(from.index())) {
            result = statuses_.at(from.index());
        } else if (value.type == Vgpr && instr.op == NirOp::read_lane) {
            const Operand lane = get_scalar(source(instr, 1));
            e_.emit(Op::v_readlane_b32, {result = e_.b.value(Sgpr)}, {value, lane});
        } else if (value.type == Vgpr) {
            result = e_.move(Sgpr, value);
        }
        set(result);
        return true;
    }
    case NirOp::inverse_ballot: set(select_inverse_ballot(instr)); return true;
    case NirOp::target_shuffle: set(select_target_shuffle(instr)); return true;
    case NirOp::shuffle: set(select_shuffle(instr)); return true;
    case NirOp::reduce:
    case NirOp::inclusive_scan:
    case NirOp::exclusive_scan: set(select_reduction(instr)); return true;
    case NirOp::is_helper: set(e_.mask_op(Op::s_not_b32, {masks_.live_lanes()})); return true;
    default: return false;
    }
}

} // namespace tepui::rdna

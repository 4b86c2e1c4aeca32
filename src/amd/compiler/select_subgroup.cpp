// Votes, ballots, broadcasts, shuffles, reductions and scans. The last three are expanded in expand_cross_lane.cpp.
#include <limits>

#include "amd/compiler/selector.h"
#include "util/bits.h"

namespace tepui::rdna {
namespace {

struct Combiner {
    Op op = Op::none;
    uint32_t identity = 0;
};

Combiner combiner_of(nir::Op op) {
    using enum nir::Op;
    constexpr float infinity = std::numeric_limits<float>::infinity();
    switch (op) {
    case iadd: return {Op::v_add_nc_u32, 0};
    case imul: return {Op::v_mul_lo_u32, 1};
    case imin: return {Op::v_min_i32, INT32_MAX};
    case imax: return {Op::v_max_i32, 0x80000000};
    case umin: return {Op::v_min_u32, ~0U};
    case umax: return {Op::v_max_u32, 0};
    case iand: return {Op::v_and_b32, ~0U};
    case ior: return {Op::v_or_b32, 0};
    case ixor: return {Op::v_xor_b32, 0};
    case fadd: return {Op::v_add_f32, 0};
    case fmul: return {Op::v_mul_f32, as_bits(1)};
    case fmin: return {Op::v_min_f32, as_bits(infinity)};
    case fmax: return {Op::v_max_f32, as_bits(-infinity)};
    default: return {};
    }
}

} // namespace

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

// ds_bpermute stays within each half of a wave64, so a shuffle that may cross takes one turn for each lane named.
Operand Selector::select_shuffle(const NirInstr& instr) {
    const Value lane = source(instr, 1);
    const Operand value = e_.to_vgpr(get_source(instr, 0)), result = e_.b.value(Vgpr);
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
    if (distance < 32 || e_.wave_size == 32) {
        e_.emit(Op::ds_bpermute_b32, {result}, {e_.valu(Op::v_lshlrev_b32, {imm(2), get(lane)}), value},
                {.reorderable = 1});
        return result;
    }
    const Operand defs[] = {result.early_clobber(), e_.new_mask(), e_.new_mask(), e_.b.value(Sgpr)};
    const Operand srcs[] = {value, get(lane)};
    e_.emit(ShuffleLoop, defs, srcs);
    return result;
}

Operand Selector::select_reduction(const NirInstr& instr) {
    const Combiner combiner = combiner_of(instr.reduction());
    if (combiner.op == Op::none)
        unsupported(instr);
    const uint32_t cluster = instr.op == NirOp::reduce && instr.cluster_size() != 0 ? instr.cluster_size() : 64;
    const Operand defs[] = {e_.b.value(Vgpr), e_.new_mask(), e_.b.value(Sgpr)};
    const Operand srcs[] = {e_.to_vgpr(get_source(instr, 0)), imm(combiner.identity), imm(unsigned(combiner.op))};
    e_.emit(instr.op == NirOp::reduce           ? Reduce
            : instr.op == NirOp::inclusive_scan ? InclusiveScan
                                                : ExclusiveScan,
            defs, srcs, {.imm = int32_t(std::min(cluster, e_.wave_size))});
    result_.uses_whole_wave_vgprs = true;
    return wants_scalar() ? e_.to_sgpr(defs[0]) : defs[0];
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
        for (unsigned i = 0; i < 4; ++i)
            set(i < 2 ? mask_word(mask, i) : imm(0), i);
        return true;
    }
    case NirOp::read_first_lane:
    case NirOp::read_lane: {
        const Operand value = get_source(instr, 0);
        Operand result = value;
        if (value.type == Vgpr && instr.op == NirOp::read_lane) {
            const Operand lane = get_scalar(source(instr, 1));
            e_.emit(Op::v_readlane_b32, {result = e_.b.value(Sgpr)}, {value, lane});
        } else if (value.type == Vgpr) {
            result = e_.move(Sgpr, value);
        }
        set(result);
        return true;
    }
    case NirOp::shuffle: set(select_shuffle(instr)); return true;
    case NirOp::reduce:
    case NirOp::inclusive_scan:
    case NirOp::exclusive_scan: set(select_reduction(instr)); return true;
    case NirOp::is_helper: set(e_.mask_op(Op::s_not_b32, {masks_.live_lanes()})); return true;
    default: return false;
    }
}

} // namespace tepui::rdna

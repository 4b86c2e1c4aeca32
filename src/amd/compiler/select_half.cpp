// Selects fused multiply-adds, and 16-bit arithmetic. Lowering has turned that on floats into 32-bit arithmetic between
// unpack_half and pack_half. Where both sides are halves, it becomes a 16-bit instruction, or a v_pk one for two halves
// at once. Otherwise v_fma_mix absorbs the conversions on either side.
#include "amd/compiler/lower.h"
#include "amd/compiler/selector.h"
#include "util/bits.h"
#include "util/half.h"

namespace tepui::rdna {
namespace {

Op packed_opcode(nir::Op op) {
    switch (op) {
    case nir::Op::fadd: return Op::v_pk_add_f16;
    case nir::Op::fmul: return Op::v_pk_mul_f16;
    case nir::Op::fmin: return Op::v_pk_min_f16;
    case nir::Op::fmax: return Op::v_pk_max_f16;
    case nir::Op::ffma: return Op::v_pk_fma_f16;
    default: return Op::none;
    }
}

Op half_opcode(const nir::Instr& instr) {
    using enum nir::Op;
    switch (instr.op) {
    case fadd: return Op::v_add_f16;
    case fmul: return Op::v_mul_f16;
    case fmin: return Op::v_min_f16;
    case fmax: return Op::v_max_f16;
    case ffloor: return Op::v_floor_f16;
    case fceil: return Op::v_ceil_f16;
    case ftrunc: return Op::v_trunc_f16;
    case fround_even: return Op::v_rndne_f16;
    case frcp: return Op::v_rcp_f16;
    case frsq: return Op::v_rsq_f16;
    case fsqrt: return Op::v_sqrt_f16;
    case fexp2: return Op::v_exp_f16;
    case flog2: return Op::v_log_f16;
    // nir's own sines take radians, whose conversion to turns in 16 bits would lose most of a large angle's phase.
    case target_alu:
        return instr.kind() == uint32_t(Op::v_sin_f32)   ? Op::v_sin_f16
               : instr.kind() == uint32_t(Op::v_cos_f32) ? Op::v_cos_f16
                                                         : Op::none;
    default: return Op::none;
    }
}

// The 16 bits that hold exactly this 32-bit float.
std::optional<uint32_t> as_half(std::optional<uint32_t> bits) {
    const uint16_t half = float_to_half(as_float(bits.value_or(0)));
    return bits == as_bits(half_to_float(half)) ? std::optional<uint32_t>(half) : std::nullopt;
}

// A sum or a product as the three sources of a multiply-add that gives the same bits.
template <typename Get>
std::array<Operand, 3> as_multiply_add(nir::Op op, Get get) {
    const Operand one = imm(as_bits(1)), nothing = imm(0).with_payload(Negate);
    if (op == nir::Op::ffma)
        return {get(0), get(1), get(2)};
    return op == nir::Op::fadd ? std::array{get(0), one, get(1)}
                               : std::array{get(0), op == nir::Op::fmul ? get(1) : one, nothing};
}

} // namespace

// The same as get_float(), but a half that has been widened after `earliest` is read where it lies.
Operand Selector::get_mixed(Value value, nir::InstrId earliest) {
    const Operand wide = get_float(value);
    while (def(value).op == NirOp::fneg || def(value).op == NirOp::fabs)
        value = source(def(value), 0);
    const NirOp op = def(value).op;
    if ((op != NirOp::unpack_half_low && op != NirOp::unpack_half_high) || value.index() <= earliest)
        return wide;
    const Operand half = get_source(def(value), 0).with_payload(wide.payload | Narrow);
    return op == NirOp::unpack_half_high ? select_part(half, Word1) : half;
}

// A 32-bit float as the source of a 16-bit instruction, if it is a widened half or a constant that one can hold.
std::optional<Operand> Selector::get_half(Value value) {
    if (shader_->bit_size(value) != 32 ||
        (!shader_->ops.has(NirOp::unpack_half_low) && !shader_->ops.has(NirOp::unpack_half_high)))
        return std::nullopt;
    if (const std::optional<uint32_t> half = as_half(constant(value)))
        return imm(*half);
    const Operand mixed = get_mixed(value, nir::no_instr);
    if ((mixed.payload & Narrow) == 0 || !mixed.is_register())
        return std::nullopt;
    return mixed.with_payload(mixed.payload & ~uint32_t{Narrow});
}

// The value rounded to a half, if one 16-bit instruction makes it. That keeps the high half of its register, except in
// the SDWA encoding.
std::optional<Operand> Selector::select_half_operation(Value value, bool clears_high_half) {
    const NirInstr& made = def(value);
    const Op op = half_opcode(made);
    if (op == Op::none || !absorbable(value, made.op))
        return std::nullopt;
    std::array<Operand, 2> storage;
    const std::span sources(storage.data(), info(op).types[Src1] == Type::None ? 1 : 2);
    for (unsigned i = 0; i < sources.size(); ++i) {
        const std::optional<Operand> half = get_half(source(made, i));
        if (!half)
            return std::nullopt;
        sources[i] = *half;
    }
    if (clears_high_half && !has_sdwa())
        return e_.valu(Op::v_cvt_u32_u16, {e_.valu(op, sources)});
    if (clears_high_half && sources[0].payload >> SelectShift == 0)
        sources[0] = select_part(sources[0], Word0);
    return e_.valu(op, sources);
}

// What lower_short_integers() has made. Only the packed form can read a high half where it lies.
Operand Selector::select_short_integer(const NirInstr& instr) {
    Op op = Op(uint16_t(instr.kind()));
    const bool is_single = is_16_bit(info(op).types[Dst]);
    std::array<Operand, 3> storage;
    const std::span sources(storage.data(), source(instr, 2) ? 3 : 2);
    for (unsigned i = 0; i < sources.size(); ++i) {
        const bool is_half = is_single || (instr.kind() & repeats_half_bit << i) != 0;
        const std::optional<BitField> field = is_half ? match_bit_field(def(source(instr, i))) : std::nullopt;
        const bool is_inside = field && field->width == 16 && field->offset % 16 == 0;
        sources[i] = is_inside ? get(field->base) : get_source(instr, i);
        if (is_inside && field->offset == 16) {
            sources[i] = select_part(sources[i], Word1);
            op = is_16_bit(info(op).types[Dst]) ? packed_twin(op) : op;
        } else if (is_half && !is_single) {
            sources[i] = select_part(sources[i], Word0);
        }
    }
    // A packed operation would take an inline constant for one of its halves.
    for (Operand& operand : sources)
        operand = !is_single && is_constant(operand) ? e_.to_sgpr(operand) : operand;
    return e_.valu(op, sources);
}

Operand Selector::select_fma(const NirInstr& instr) {
    const std::array sources = as_multiply_add(instr.op, [&](unsigned i) { return get_mixed(source(instr, i)); });
    const bool mixed = ((sources[0].payload | sources[1].payload | sources[2].payload) & Narrow) != 0;
    return e_.valu(mixed ? Op::v_fma_mix_f32 : Op::v_fma_f32, sources);
}

// Two widened halves as one source of a packed operation, if they are constants or come from one word.
std::optional<Operand> Selector::get_packed(Value low, Value high) {
    if (const auto first = as_half(constant(low)), second = as_half(constant(high)); first && second)
        return e_.to_sgpr(imm(*first | *second << 16));
    uint32_t signs = 0;
    if (def(low).op == NirOp::fneg) {
        low = source(def(low), 0);
        signs |= Negate;
    }
    if (def(high).op == NirOp::fneg) {
        high = source(def(high), 0);
        signs |= Absolute; // the encoding has the high half's sign in this place
    }
    const NirInstr &first = def(low), &second = def(high);
    const auto unpacks = [](NirOp op) { return op == NirOp::unpack_half_low || op == NirOp::unpack_half_high; };
    if (!unpacks(first.op) || !unpacks(second.op) || source(first, 0) != source(second, 0))
        return std::nullopt;
    const Operand word = get_source(first, 0).with_payload(signs);
    if (!word.is_register())
        return std::nullopt;
    if (first.op == second.op)
        return select_part(word, first.op == NirOp::unpack_half_low ? Word0 : Word1);
    return first.op == NirOp::unpack_half_low ? std::optional(word) : std::nullopt;
}

// Matches a pack_half whose two halves come from the same operation on the halves of the same words.
std::optional<Operand> Selector::select_packed(const NirInstr& instr) {
    const NirInstr &low = def(source(instr, 0)), &high = def(source(instr, 1));
    const Op op = packed_opcode(low.op);
    if (op == Op::none || high.op != low.op)
        return std::nullopt;
    std::array<Operand, 3> sources;
    for (unsigned i = 0; i < low.source_count; ++i) {
        const std::optional<Operand> packed = get_packed(source(low, i), source(high, i));
        if (!packed)
            return std::nullopt;
        sources[i] = *packed;
    }
    return e_.valu(op, std::span(sources).first(low.source_count));
}

// Each half is rounded by an instruction of its own. v_cvt_pkrtz would do both at once, but rounds towards zero.
Operand Selector::select_pack_half(const NirInstr& instr) {
    if (const std::optional<Operand> packed = select_packed(instr))
        return *packed;
    auto narrowed = [&](Value value) {
        const NirInstr& made = def(value);
        const bool arithmetic = made.op == NirOp::ffma || made.op == NirOp::fadd || made.op == NirOp::fmul;
        if (arithmetic && absorbable(value, made.op) && !made.has_flag(nir::flag::exact)) {
            const std::array sources = as_multiply_add(made.op, [&](unsigned i) { return get_mixed(source(made, i)); });
            if (!is_output_modifier(value) && e_.is_legal(Op::v_fma_mixlo_f16, sources))
                return sources;
        }
        return as_multiply_add(NirOp::nop, [&](unsigned) { return get_float(value); });
    };
    const bool is_alone = constant(source(instr, 1)) == 0U, needs_zeros = is_alone && !reads_only_low_half(index_);
    const std::optional<Operand> native = select_half_operation(source(instr, 0), needs_zeros);
    const Operand low = native ? *native : e_.valu(Op::v_fma_mixlo_f16, narrowed(source(instr, 0)));
    if (is_alone && (native || !needs_zeros))
        return low;
    // A sum or a product goes straight to its place by v_fma_mixhi.
    if (const NirOp op = def(source(instr, 1)).op; op != NirOp::fadd && op != NirOp::fmul)
        if (const std::optional<Operand> high = select_half_operation(source(instr, 1), false))
            return e_.valu(Op::v_pack_b32_f16, {low, *high});
    const auto [a, b, c] = narrowed(source(instr, 1));
    const Operand result = e_.b.value(Vgpr);
    e_.emit(Op::v_fma_mixhi_f16, {result.tied(3)}, {a, b, c, low});
    return result;
}

bool Selector::reads_only_low_half(nir::InstrId index) const {
    const NirInstr& user = (*shader_)[uses_.last[index]];
    return uses_.count[index] == 1 && (user.op == NirOp::unpack_half_low || user.op == NirOp::u2u);
}

} // namespace tepui::rdna

// Selects fused multiply-adds, and arithmetic on 16-bit floats. Lowering has turned that into 32-bit arithmetic between
// unpack_half and pack_half. v_fma_mix absorbs the conversions on either side, and the v_pk opcodes work on two halves
// at once.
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

// The same as get_float(), but a half that is widened for this use alone is read where it lies.
Operand Selector::get_mixed(Value value) {
    const Operand wide = get_float(value);
    while (def(value).op == NirOp::fneg || def(value).op == NirOp::fabs)
        value = source(def(value), 0);
    const NirOp op = def(value).op;
    if ((op != NirOp::unpack_half_low && op != NirOp::unpack_half_high) || value.index() <= block_start_)
        return wide;
    const Operand half = get_source(def(value), 0).with_payload(wide.payload | Narrow);
    return op == NirOp::unpack_half_high ? select_part(half, Word1) : half;
}

Operand Selector::select_fma(const NirInstr& instr) {
    const std::array sources = as_multiply_add(instr.op, [&](unsigned i) { return get_mixed(source(instr, i)); });
    const bool mixed = ((sources[0].payload | sources[1].payload | sources[2].payload) & Narrow) != 0;
    return e_.valu(mixed ? Op::v_fma_mix_f32 : Op::v_fma_f32, sources);
}

// Two widened halves as one source of a packed operation, if they are constants or come from one word.
std::optional<Operand> Selector::get_packed(Value low, Value high) {
    if (const std::optional<uint32_t> first = constant(low), second = constant(high); first && second) {
        const auto fits = [](uint32_t bits) { return as_bits(half_to_float(float_to_half(as_float(bits)))) == bits; };
        if (!fits(*first) || !fits(*second))
            return std::nullopt;
        return e_.to_sgpr(imm(float_to_half(as_float(*first)) | uint32_t{float_to_half(as_float(*second))} << 16));
    }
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

// Each half is rounded by a v_fma_mix of its own. v_cvt_pkrtz would do both at once, but rounds towards zero.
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
    const auto [a, b, c] = narrowed(source(instr, 1));
    const Operand low = e_.valu(Op::v_fma_mixlo_f16, narrowed(source(instr, 0))), result = e_.b.value(Vgpr);
    if (constant(source(instr, 1)) == 0U && reads_only_low_half(index_))
        return low;
    e_.emit(Op::v_fma_mixhi_f16, {result.tied(3)}, {a, b, c, low});
    return result;
}

bool Selector::reads_only_low_half(nir::InstrId index) const {
    const NirInstr& user = (*shader_)[uses_.last[index]];
    return uses_.count[index] == 1 && (user.op == NirOp::unpack_half_low || user.op == NirOp::u2u);
}

} // namespace tepui::rdna

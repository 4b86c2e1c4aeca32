// Selects the 64-bit arithmetic that nir::lower_for_wide_alu() leaves: that on floats, and integer sums, shifts and bit
// counts. A 64-bit value is a pair of registers. Comparisons are with the others, in select_condition.cpp.
#include "amd/compiler/selector.h"

namespace tepui::rdna {
namespace {

Op double_opcode(const nir::Instr& instr) {
    using enum nir::Op;
    switch (instr.op) {
    case fadd: return Op::v_add_f64;
    case fmul: return Op::v_mul_f64;
    case ffma: return Op::v_fma_f64;
    case fmin: return Op::v_min_f64;
    case fmax: return Op::v_max_f64;
    case ffloor: return Op::v_floor_f64;
    case fceil: return Op::v_ceil_f64;
    case ftrunc: return Op::v_trunc_f64;
    case fround_even: return Op::v_rndne_f64;
    case ffract: return Op::v_fract_f64;
    case frcp: return Op::v_rcp_f64;
    case frsq: return Op::v_rsq_f64;
    case fsqrt: return Op::v_sqrt_f64;
    case fldexp: return Op::v_ldexp_f64;
    case frexp_mantissa: return Op::v_frexp_mant_f64;
    case frexp_exponent: return Op::v_frexp_exp_i32_f64;
    case f2f: return instr.bit_size == 64 ? Op::v_cvt_f64_f32 : Op::v_cvt_f32_f64;
    case f2i: return Op::v_cvt_i32_f64;
    case f2u: return Op::v_cvt_u32_f64;
    case i2f: return Op::v_cvt_f64_i32;
    case u2f: return Op::v_cvt_f64_u32;
    default: return Op::none;
    }
}

Op wide_shift(nir::Op op, bool is_scalar) {
    if (op == nir::Op::ishl)
        return is_scalar ? Op::s_lshl_b64 : Op::v_lshlrev_b64;
    if (op == nir::Op::ushr)
        return is_scalar ? Op::s_lshr_b64 : Op::v_lshrrev_b64;
    return is_scalar ? Op::s_ashr_i64 : Op::v_ashrrev_i64;
}

} // namespace

bool Selector::is_wide(const NirInstr& instr) const {
    return instr.bit_size == 64 || shader_->bit_size(source(instr, 0)) == 64;
}

Operand Selector::add_wide(bool subtracts, bool is_scalar, std::array<Operand, 2> x, std::array<Operand, 2> y) {
    if (!is_scalar) {
        const auto [low, carry] = e_.valu_with_carry(subtracts ? Op::v_sub_co_u32 : Op::v_add_co_u32, {x[0], y[0]});
        const Op with_carry = subtracts ? Op::v_sub_co_ci_u32 : Op::v_add_co_ci_u32;
        // The short encoding wants its VGPR second.
        if (!subtracts && y[1].type != Vgpr)
            std::swap(x[1], y[1]);
        return e_.b.collect({low, e_.valu_with_carry(with_carry, {x[1], y[1], carry}).first});
    }
    for (unsigned i = 0; i < 2; ++i)
        if (is_constant(x[i]) && is_constant(y[i]) && !find_inline_constant(x[i].value, Type::B32))
            x[i] = e_.to_sgpr(x[i]);
    const Operand low = e_.b.value(Sgpr), high = e_.b.value(Sgpr);
    e_.b.begin_group();
    e_.emit(subtracts ? Op::s_sub_u32 : Op::s_add_u32, {low}, {x[0], y[0]});
    e_.emit(subtracts ? Op::s_subb_u32 : Op::s_addc_u32, {high}, {x[1], y[1]});
    e_.b.end_group();
    return e_.b.collect({low, high});
}

Operand Selector::select_double(const NirInstr& instr) {
    const Value x = source(instr, 0);
    if (instr.op == NirOp::fneg || instr.op == NirOp::fabs) {
        const bool negates = instr.op == NirOp::fneg;
        const Operand low = e_.to_vgpr(get_word(x, 0)), mask = imm(negates ? 0x80000000 : 0x7fffffff);
        return e_.b.collect({low, e_.valu(negates ? Op::v_xor_b32 : Op::v_and_b32, {mask, get_word(x, 1)})});
    }
    if (instr.op == NirOp::fsat) {
        const Operand value = get_float(x);
        return e_.valu(Op::v_max_f64, {value, value}, {.clamp = 1});
    }
    const Op op = double_opcode(instr);
    if (op == Op::none)
        unsupported(instr);
    std::array<Operand, 3> srcs;
    for (unsigned i = 0; i < instr.source_count; ++i)
        srcs[i] =
            instr.info().source_types[i].base == BaseType::Float ? get_float(source(instr, i)) : get_source(instr, i);
    return e_.valu(op, std::span(srcs).first(instr.source_count));
}

Operand Selector::select_wide(const NirInstr& instr) {
    const Value x = source(instr, 0);
    const auto words = [&](Value value) { return std::array{get_word(value, 0), get_word(value, 1)}; };
    if (instr.has(nir::trait::shift)) {
        const Op op = wide_shift(instr.op, wants_scalar());
        const Operand value = get(x), count = get_source(instr, 1);
        if (!wants_scalar())
            return e_.valu(op, {count, value});
        const Operand result = e_.b.value(Sgpr, 2);
        e_.emit(op, {result}, {value, count});
        return result;
    }
    switch (instr.op) {
    case NirOp::unpack_64_low: return get_word(x, 0);
    case NirOp::unpack_64_high: return get_word(x, 1);
    case NirOp::iadd:
    case NirOp::isub: {
        const std::array first = words(x);
        return add_wide(instr.op == NirOp::isub, wants_scalar(), first, words(source(instr, 1)));
    }
    case NirOp::bit_count: {
        if (!wants_scalar()) {
            const Operand low = e_.valu(Op::v_bcnt_u32_b32, {get_word(x, 0), imm(0)});
            return e_.valu(Op::v_bcnt_u32_b32, {get_word(x, 1), low});
        }
        const std::optional<Operand> mask =
            def(x).op == NirOp::pack_64 ? whole_ballot(source(def(x), 0), source(def(x), 1)) : std::nullopt;
        return e_.salu(Op::s_bcnt1_i32_b64, mask ? *mask : get(x));
    }
    default: return select_double(instr);
    }
}

} // namespace tepui::rdna

// Selects float arithmetic, conversions and derivatives. Negation and absolute value become modifiers of a source.
// Saturation and multiplication by 2, 4 or 0.5 become modifiers of a result.
#include <algorithm>
#include <numbers>

#include "amd/compiler/selector.h"
#include "amd/isa/validate.h"
#include "util/bits.h"

namespace tepui::rdna {
namespace {

Operand negated(Operand operand) {
    return operand.with_payload(operand.payload ^ Negate);
}

unsigned output_modifier(uint32_t factor) {
    return factor == as_bits(2) ? 1 : factor == as_bits(4) ? 2 : factor == as_bits(0.5F) ? 3 : 0;
}

} // namespace

Op vector_float_opcode(nir::Op op) {
    using enum nir::Op;
    switch (op) {
    case ffloor: return Op::v_floor_f32;
    case fceil: return Op::v_ceil_f32;
    case ftrunc: return Op::v_trunc_f32;
    case fround_even: return Op::v_rndne_f32;
    case ffract: return Op::v_fract_f32;
    case frcp: return Op::v_rcp_f32;
    case frsq: return Op::v_rsq_f32;
    case fsqrt: return Op::v_sqrt_f32;
    case fexp2: return Op::v_exp_f32;
    case flog2: return Op::v_log_f32;
    case fadd: return Op::v_add_f32;
    case fmul: return Op::v_mul_f32;
    case fmin: return Op::v_min_f32;
    case fmax: return Op::v_max_f32;
    case frexp_mantissa: return Op::v_frexp_mant_f32;
    case frexp_exponent: return Op::v_frexp_exp_i32_f32;
    default: return Op::none;
    }
}

// The same as get(), but it looks through fneg and fabs, which become modifiers.
Operand Selector::get_float(Value value) {
    uint32_t modifiers = 0;
    for (value = shader_->scalar(value); def(value).op == NirOp::fabs || def(value).op == NirOp::fneg;
         value = shader_->scalar(source(def(value), 0))) {
        if (def(value).op == NirOp::fabs)
            modifiers |= Absolute;
        else
            modifiers ^= modifiers & Absolute ? 0 : uint32_t{Negate};
    }
    const Operand plain = get(value);
    return plain.with_payload(plain.payload | modifiers);
}

// Tries to give the modifier to the instruction that made the value. That changes the value, so it must have no other
// use. The hardware scales before it clamps, and only while it flushes denormals.
std::optional<Operand> Selector::fold_output_modifier(Value value, unsigned omod, bool clamp) {
    const mir::InstrId producer = producers_[value.index()];
    if (producer == mir::no_instr || uses_.count[value.index()] != 1 ||
        (omod != 0 && (def(value).has_flag(nir::flag::exact) || shader_->form.keeps_denormals)))
        return std::nullopt;
    mir::Instr& instr = e_.b.program().instrs[producer];
    Fields fields = Fields::of(instr);
    if (instr.opcode >= op_count || fields.dpp || fields.clamp || (omod != 0 && fields.omod != 0))
        return std::nullopt;
    const OpInfo& op = info(Op(instr.opcode));
    const bool has_omod = op.types[Dst] == Type::F32 && op.encoding != Encoding::Vop3p;
    if (op.types[Dst] == Type::F16x2 || !has_output_modifiers(Op(instr.opcode)) || (omod != 0 && !has_omod) ||
        !same_value(e_.b.program().defs(instr)[0], get(value)))
        return std::nullopt;
    fields.omod |= omod;
    fields.clamp = clamp;
    instr.payload = fields.pack();
    producers_[index_] = producer;
    return get(value);
}

bool Selector::is_output_modifier(Value value) const {
    const auto sources = shader_->sources(def(value));
    return std::any_of(sources.begin(), sources.end(),
                       [&](Value source) { return producers_[source.index()] == producers_[value.index()]; });
}

// Two minima or maxima become one instruction, and so does a clamp between constants, as a median.
std::optional<Operand> Selector::fold_min_max(const NirInstr& instr) {
    const bool minimum = instr.op == NirOp::fmin;
    for (unsigned i = 0; i < 2; ++i) {
        const NirInstr& inner = def(source(instr, i));
        if ((inner.op != NirOp::fmin && inner.op != NirOp::fmax) || !absorbable(source(instr, i), inner.op))
            continue;
        const Op made_by = Op(e_.b.program().instrs[producers_[source(instr, i).index()]].opcode);
        if (made_by != Op::v_min_f32 && made_by != Op::v_max_f32)
            continue;
        const Operand sources[] = {get_float(source(inner, 0)), get_float(source(inner, 1)),
                                   get_float(source(instr, 1 - i))};
        const Operand& bound = is_constant(sources[0]) ? sources[0] : sources[1];
        // The median of a NaN is the lower bound, as max() then min() gives; the other order needs no NaNs.
        const bool clamps =
            is_constant(bound) && is_constant(sources[2]) &&
            (minimum ? as_float(bound.value) <= as_float(sources[2].value)
                     : as_float(bound.value) >= as_float(sources[2].value) && !instr.has_flag(nir::flag::exact));
        const Op op = inner.op != instr.op ? Op::v_med3_f32 : minimum ? Op::v_min3_f32 : Op::v_max3_f32;
        if ((inner.op == instr.op || clamps) && e_.is_legal(op, sources))
            return e_.valu(op, sources);
    }
    return std::nullopt;
}

// The hardware takes its angle in whole turns, not radians. The scaling joins a constant factor that the angle has.
Operand Selector::select_sine(const NirInstr& instr) {
    constexpr float turns_per_radian = 0.5F * std::numbers::inv_pi_v<float>;
    const Value angle = source(instr, 0);
    Operand x = get_float(angle);
    float factor = turns_per_radian;
    for (unsigned i = 0; i < 2 && def(angle).op == NirOp::fmul && !def(angle).has_flag(nir::flag::exact); ++i) {
        if (const std::optional<uint32_t> scale = constant(source(def(angle), i));
            scale && !is_output_modifier(angle)) {
            x = get_float(source(def(angle), 1 - i));
            factor *= as_float(*scale);
        }
    }
    const Operand turns = e_.shared(Op::v_mul_f32, imm(as_bits(factor)), x.with_payload(x.payload & Absolute));
    return e_.valu(instr.op == NirOp::fsin ? Op::v_sin_f32 : Op::v_cos_f32, {turns.with_payload(x.payload & Negate)});
}

std::optional<Operand> Selector::select_conversion(const NirInstr& instr) {
    const Value value = source(instr, 0);
    switch (instr.op) {
    case NirOp::i2f: return e_.valu(Op::v_cvt_f32_i32, {get_part(value)});
    case NirOp::u2f: return e_.valu(Op::v_cvt_f32_u32, {get_part(value)});
    case NirOp::f2u: return e_.valu(Op::v_cvt_u32_f32, {get_float(value)});
    case NirOp::f2i:
        if (def(value).op == NirOp::ffloor)
            return e_.valu(Op::v_cvt_flr_i32_f32, {get_float(source(def(value), 0))});
        return e_.valu(Op::v_cvt_i32_f32, {get_float(value)});
    case NirOp::unpack_half_low: return e_.valu(Op::v_cvt_f32_f16, {get(value)});
    case NirOp::unpack_half_high: return e_.valu(Op::v_cvt_f32_f16, {select_part(e_.to_vgpr(get(value)), Word1)});
    case NirOp::pack_half: return select_pack_half(instr);
    default: return std::nullopt;
    }
}

std::optional<Operand> Selector::select_float(const NirInstr& instr) {
    constexpr uint32_t sign = 0x80000000;
    auto operand = [&](unsigned i) { return get_float(source(instr, i)); };
    std::optional<Operand> result;
    switch (instr.op) {
    case NirOp::fneg:
        if (const NirInstr* product = absorbable(source(instr, 0), NirOp::fmul);
            product && !is_output_modifier(source(instr, 0)))
            return e_.valu(Op::v_mul_f32, {negated(get_float(source(*product, 0))), get_float(source(*product, 1))});
        return e_.valu(Op::v_xor_b32, {imm(sign), get_source(instr, 0)});
    case NirOp::fabs: return e_.valu(Op::v_and_b32, {imm(sign - 1), get_source(instr, 0)});
    case NirOp::fsat:
        if ((result = fold_output_modifier(source(instr, 0), 0, true)))
            return result;
        return e_.valu(Op::v_max_f32, {operand(0), operand(0)}, {.clamp = 1});
    case NirOp::fmul:
        for (unsigned i = 0; i < 2 && !instr.has_flag(nir::flag::exact); ++i)
            if (const unsigned omod = output_modifier(constant(source(instr, i)).value_or(0)))
                if ((result = fold_output_modifier(source(instr, 1 - i), omod, false)))
                    return result;
        [[fallthrough]];
    case NirOp::fadd:
        if (const Operand first = get_mixed(source(instr, 0));
            (first.payload | get_mixed(source(instr, 1)).payload) & Narrow)
            result = select_fma(instr);
        break;
    case NirOp::fmin:
    case NirOp::fmax: result = fold_min_max(instr); break;
    case NirOp::ffma: result = select_fma(instr); break;
    case NirOp::fsin:
    case NirOp::fcos: result = select_sine(instr); break;
    case NirOp::fldexp: result = e_.valu(Op::v_ldexp_f32, {operand(0), get_source(instr, 1)}); break;
    case NirOp::fsign: {
        // Adding zero turns -0 into 0; as an integer, a float then has its own sign.
        const Operand x = e_.valu(Op::v_add_f32, {imm(0), operand(0)});
        result = e_.valu(Op::v_cvt_f32_i32, {e_.valu(Op::v_med3_i32, {imm(-1), x, imm(1)})});
        break;
    }
    default: result = select_conversion(instr);
    }
    if (const Op op = vector_float_opcode(instr.op); !result && op != Op::none)
        result = instr.source_count == 1 ? e_.valu(op, {operand(0)}) : e_.valu(op, {operand(0), operand(1)});
    if (result)
        producers_[index_] = e_.next_instr() - 1;
    return result;
}

Operand Selector::select_target_alu(const NirInstr& instr) {
    const Op op = Op(uint16_t(instr.kind()));
    const OpInfo& opcode = info(op);
    if (opcode.types[Dst] != Type::B32 && !is_float(opcode.types[Dst]))
        return select_short_integer(instr);
    std::array<Operand, 3> srcs;
    unsigned count = 0;
    for (; count < 3 && source(instr, count); ++count) {
        const Value value = source(instr, count);
        srcs[count] = opcode.types[Src0 + count] == Type::F32 ? get_float(value) : get(value);
        // A packed operation would take an inline constant for one of its halves.
        if (opcode.encoding == Encoding::Vop3p && count < 2 && is_constant(srcs[count]))
            srcs[count] = e_.to_sgpr(srcs[count]);
    }
    const NirInstr& user = (*shader_)[uses_.last[index_]];
    const bool packs_color = op == Op::v_cvt_pkrtz_f16_f32 && user.op == NirOp::export_channels && user.target() < MrtZ;
    for (unsigned i = 0; packs_color && i < 2; ++i)
        result_.scalar_colors += srcs[i].type != Vgpr && def(source(instr, i)).op != NirOp::undef;
    const Operand result = e_.valu(op, std::span(srcs).first(count),
                                   {.clamp = (instr.kind() & saturates_bit) != 0, .epilog = packs_color});
    if (opcode.types[Dst] == Type::F32)
        producers_[index_] = e_.next_instr() - 1;
    return result;
}

// DPP (data-parallel primitives) lets a source come from another lane of the quad.
Operand Selector::select_derivative(const NirInstr& instr) {
    if (is_uniform(source(instr, 0)))
        return e_.move(Vgpr, imm(0));
    // For each lane of the quad, two bits name the lane to subtract (`near`) and the lane to subtract from (`far`).
    const auto [near, far] = instr.op == NirOp::ddx        ? std::pair{0x00, 0x55}
                             : instr.op == NirOp::ddy      ? std::pair{0x00, 0xaa}
                             : instr.op == NirOp::ddx_fine ? std::pair{0xa0, 0xf5}
                                                           : std::pair{0x44, 0xee};
    const Operand x = e_.to_vgpr(get_source(instr, 0));
    const Operand base = e_.shared(Op::v_mov_b32, x, imm(near + 1));
    return e_.valu(Op::v_sub_f32, {x, base}, {.imm = far, .dpp = 1});
}

} // namespace tepui::rdna

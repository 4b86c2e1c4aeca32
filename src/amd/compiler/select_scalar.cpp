// Selects integer arithmetic on the scalar unit, for the values that choose_register_files() has put there.
#include "amd/compiler/selector.h"

namespace tepui::rdna {
namespace {

Op scalar_opcode(nir::Op op) {
    using enum nir::Op;
    switch (op) {
    case iadd: return Op::s_add_i32;
    case isub: return Op::s_sub_i32;
    case imul: return Op::s_mul_i32;
    case imul_high: return Op::s_mul_hi_i32;
    case umul_high: return Op::s_mul_hi_u32;
    case imin: return Op::s_min_i32;
    case imax: return Op::s_max_i32;
    case umin: return Op::s_min_u32;
    case umax: return Op::s_max_u32;
    case iand: return Op::s_and_b32;
    case ior: return Op::s_or_b32;
    case ixor: return Op::s_xor_b32;
    case ishl: return Op::s_lshl_b32;
    case ishr: return Op::s_ashr_i32;
    case ushr: return Op::s_lshr_b32;
    case inot: return Op::s_not_b32;
    case iabs: return Op::s_abs_i32;
    case bit_count: return Op::s_bcnt1_i32_b32;
    case bit_reverse: return Op::s_brev_b32;
    case find_lsb: return Op::s_ff1_i32_b32;
    default: return Op::none;
    }
}

} // namespace

// Recognises an extraction of bits at a constant place: written as such, as one or two shifts, or as a shift and a
// mask.
std::optional<Selector::BitField> Selector::match_bit_field(const NirInstr& instr) const {
    if (instr.bit_size != 32)
        return std::nullopt;
    if (instr.op == NirOp::bitfield_uextract || instr.op == NirOp::bitfield_iextract) {
        const std::optional<uint32_t> offset = constant(source(instr, 1)), width = constant(source(instr, 2));
        if (!offset || !width)
            return std::nullopt;
        return BitField{source(instr, 0), *offset & 31, std::min(*width, 32 - (*offset & 31)),
                        instr.op == NirOp::bitfield_iextract};
    }
    if (instr.op == NirOp::ushr || instr.op == NirOp::ishr) {
        const uint32_t down = constant(source(instr, 1)).value_or(0) & 31;
        if (down == 0)
            return std::nullopt;
        const NirInstr& inner = def(source(instr, 0));
        const uint32_t up = inner.op == NirOp::ishl ? constant(source(inner, 1)).value_or(32) : 32;
        return up <= down ? BitField{source(inner, 0), down - up, 32 - down, instr.op == NirOp::ishr}
                          : BitField{source(instr, 0), down, 32 - down, instr.op == NirOp::ishr};
    }
    for (unsigned i = 0; instr.op == NirOp::iand && i < 2; ++i) {
        const uint32_t mask = constant(source(instr, i)).value_or(0), width = std::countr_one(mask);
        if (mask == 0 || !std::has_single_bit(mask + 1))
            continue;
        const NirInstr& inner = def(source(instr, 1 - i));
        const bool shifted = inner.op == NirOp::ushr || inner.op == NirOp::ishr;
        const uint32_t offset = shifted ? constant(source(inner, 1)).value_or(32) : 32;
        return offset < 32 && offset + width <= 32 ? BitField{source(inner, 0), offset, width}
                                                   : BitField{source(instr, 1 - i), 0, width};
    }
    return std::nullopt;
}

Operand Selector::select_scalar_alu(const NirInstr& instr) {
    if (const std::optional<BitField> field = match_bit_field(instr);
        field && (instr.op != NirOp::iand || field->offset != 0)) {
        if (field->offset + field->width == 32)
            return e_.salu(field->is_signed ? Op::s_ashr_i32 : Op::s_lshr_b32, get(field->base), imm(field->offset));
        return e_.salu(field->is_signed ? Op::s_bfe_i32 : Op::s_bfe_u32, get(field->base),
                       bit_field(field->offset, field->width));
    }
    for (unsigned i = 0; i < 2 && (instr.op == NirOp::iadd || instr.op == NirOp::iand); ++i) {
        const NirInstr* inner = absorbable(source(instr, i), instr.op == NirOp::iadd ? NirOp::ishl : NirOp::inot);
        if (inner && instr.op == NirOp::iand) {
            const Operand kept = get_source(instr, 1 - i);
            return e_.salu(Op::s_andn2_b32, kept, get_source(*inner, 0));
        }
        if (const uint32_t shift = inner ? constant(source(*inner, 1)).value_or(0) : 0; shift >= 1 && shift <= 4) {
            const Operand shifted = get_source(*inner, 0);
            return e_.salu(family_member(Op::s_lshl1_add_u32, shift), shifted, get_source(instr, 1 - i));
        }
    }
    const Operand x = get_source(instr, 0);
    if (const Op op = scalar_opcode(instr.op); op != Op::none)
        return instr.source_count == 1 ? e_.salu(op, x) : e_.salu(op, x, get_source(instr, 1));
    switch (instr.op) {
    case NirOp::ineg: return e_.salu(Op::s_sub_i32, imm(0), x);
    case NirOp::fneg: return e_.salu(Op::s_xor_b32, x, imm(0x80000000));
    case NirOp::fabs: return e_.salu(Op::s_and_b32, x, imm(0x7fffffff));
    case NirOp::clz: return e_.salu(Op::s_min_u32, e_.salu(Op::s_flbit_i32_b32, x), imm(32));
    // The hardware counts from the top, and gives -1 if there is no such bit.
    case NirOp::ufind_msb:
    case NirOp::ifind_msb: {
        const Operand from_top = e_.salu(instr.op == NirOp::ufind_msb ? Op::s_flbit_i32_b32 : Op::s_flbit_i32, x);
        return e_.salu(Op::s_max_i32, e_.salu(Op::s_xor_b32, from_top, imm(31)), imm(-1));
    }
    default: unsupported(instr);
    }
}

} // namespace tepui::rdna

// Selects integer arithmetic on the vector unit. Two operations become one where there is a three-operand instruction
// for them, and the extraction of a byte or a half becomes an SDWA select on its user.
#include "amd/compiler/selector.h"

namespace tepui::rdna {
namespace {

// outer(inner(a, b), c) is fused(a, b, c).
struct FusionRow {
    nir::Op outer, inner;
    Op fused;
};
constexpr FusionRow fusion_rows[] = {
    {nir::Op::iadd, nir::Op::imul, Op::v_mad_u32_u24},  {nir::Op::iadd, nir::Op::ishl, Op::v_lshl_add_u32},
    {nir::Op::iadd, nir::Op::iadd, Op::v_add3_u32},     {nir::Op::iadd, nir::Op::ixor, Op::v_xad_u32},
    {nir::Op::ishl, nir::Op::iadd, Op::v_add_lshl_u32}, {nir::Op::ior, nir::Op::ishl, Op::v_lshl_or_b32},
    {nir::Op::ior, nir::Op::iand, Op::v_and_or_b32},    {nir::Op::ior, nir::Op::ior, Op::v_or3_b32},
    {nir::Op::ixor, nir::Op::ixor, Op::v_xor3_b32},     {nir::Op::imin, nir::Op::imin, Op::v_min3_i32},
    {nir::Op::imax, nir::Op::imax, Op::v_max3_i32},     {nir::Op::umin, nir::Op::umin, Op::v_min3_u32},
    {nir::Op::umax, nir::Op::umax, Op::v_max3_u32},     {nir::Op::imin, nir::Op::imax, Op::v_med3_i32},
    {nir::Op::imax, nir::Op::imin, Op::v_med3_i32},     {nir::Op::umin, nir::Op::umax, Op::v_med3_u32},
    {nir::Op::umax, nir::Op::umin, Op::v_med3_u32},
};

// Whether a minimum of a maximum, or the reverse, clamps between two constants that are in order.
bool is_integer_clamp(const FusionRow& row, std::span<const Operand, 3> sources) {
    const Operand& inner = is_constant(sources[0]) ? sources[0] : sources[1];
    if (!is_constant(inner) || !is_constant(sources[2]))
        return false;
    const uint32_t bias = row.fused == Op::v_med3_i32 ? 0x80000000 : 0;
    const bool ascending = (inner.value ^ bias) <= (sources[2].value ^ bias);
    return ascending == (row.outer == nir::Op::imin || row.outer == nir::Op::umin);
}

} // namespace

Op vector_integer_opcode(nir::Op op) {
    using enum nir::Op;
    switch (op) {
    case iadd: return Op::v_add_nc_u32;
    case isub: return Op::v_sub_nc_u32;
    case imul: return Op::v_mul_lo_u32;
    case imul_high: return Op::v_mul_hi_i32;
    case umul_high: return Op::v_mul_hi_u32;
    case imin: return Op::v_min_i32;
    case imax: return Op::v_max_i32;
    case umin: return Op::v_min_u32;
    case umax: return Op::v_max_u32;
    case iand: return Op::v_and_b32;
    case ior: return Op::v_or_b32;
    case ixor: return Op::v_xor_b32;
    case ishl: return Op::v_lshlrev_b32;
    case ishr: return Op::v_ashrrev_i32;
    case ushr: return Op::v_lshrrev_b32;
    case inot: return Op::v_not_b32;
    case bit_reverse: return Op::v_bfrev_b32;
    case find_lsb: return Op::v_ffbl_b32;
    default: return Op::none;
    }
}

// The same as get(), but a byte or a half of another value is read where it lies. Not every opcode can take that.
Operand Selector::get_part(Value value) {
    const std::optional<BitField> field = value.index() > block_start_ ? match_bit_field(def(value)) : std::nullopt;
    if (!field || !has_sdwa() || (field->width != 8 && field->width != 16) || field->offset % field->width != 0 ||
        is_scalar(value))
        return get(value);
    const auto part = SdwaSelect(field->width == 8 ? field->offset / 8 : Word0 + field->offset / 16);
    return select_part(get(field->base), part, field->is_signed);
}

std::optional<Operand> Selector::fold_three_operands(const NirInstr& instr) {
    for (const FusionRow& row : fusion_rows) {
        for (unsigned i = 0; row.outer == instr.op && i < (instr.op == NirOp::ishl ? 1U : 2U); ++i) {
            const Value absorbed = source(instr, i);
            const NirInstr* inner = absorbable(absorbed, row.inner);
            // What has absorbed another instruction itself has nothing left to save.
            if (!inner || producers_[absorbed.index()] != mir::no_instr)
                continue;
            const Operand sources[] = {get_source(*inner, 0), get_source(*inner, 1), get_source(instr, 1 - i)};
            const bool median = row.fused == Op::v_med3_i32 || row.fused == Op::v_med3_u32;
            if ((median && !is_integer_clamp(row, sources)) || !e_.is_legal(row.fused, sources))
                continue;
            if (row.inner == NirOp::imul &&
                (upper_bound(source(*inner, 0)) >> 24 != 0 || upper_bound(source(*inner, 1)) >> 24 != 0))
                continue;
            producers_[index_] = e_.next_instr();
            return e_.valu(row.fused, sources);
        }
    }
    return std::nullopt;
}

// v_bfi computes (mask & b) | (~mask & a). That covers a ^ ((a ^ b) & mask), and a & ~mask.
std::optional<Operand> Selector::fold_bit_select(const NirInstr& instr) {
    for (unsigned i = 0; i < 2; ++i) {
        const Value a = source(instr, 1 - i);
        if (const NirInstr* mask = absorbable(source(instr, i), NirOp::inot); mask && instr.op == NirOp::iand)
            return e_.valu(Op::v_bfi_b32, {get_source(*mask, 0), imm(0), get(a)});
        const NirInstr* masked = instr.op == NirOp::ixor ? absorbable(source(instr, i), NirOp::iand) : nullptr;
        for (unsigned j = 0; masked && j < 4; ++j) {
            const NirInstr* difference = absorbable(source(*masked, j / 2), NirOp::ixor);
            if (difference && source(*difference, j % 2) == a)
                return e_.valu(Op::v_bfi_b32,
                               {get_source(*masked, 1 - j / 2), get_source(*difference, 1 - j % 2), get(a)});
        }
    }
    return std::nullopt;
}

// v_bfe takes its width modulo 32, so a width that may be 32 needs a select.
Operand Selector::select_bit_field(const NirInstr& instr) {
    const Operand x = get_source(instr, 0), width = get_source(instr, 2);
    const Operand field =
        e_.valu(instr.op == NirOp::bitfield_uextract ? Op::v_bfe_u32 : Op::v_bfe_i32, {x, get_source(instr, 1), width});
    return upper_bound(source(instr, 2)) < 32 ? field
                                              : e_.select(e_.valu(Op::v_cmp_gt_u32, {imm(32), width}), field, x);
}

// A full multiplication takes four times as long as a shift or an addition, so any two of those are better.
std::optional<Operand> Selector::shorten_product(Value value, Value factor) {
    if (!is_scalar(factor))
        return std::nullopt;
    const uint32_t number = constant(factor).value_or(0);
    if (std::has_single_bit(number - 1))
        return e_.valu(Op::v_lshl_add_u32, {get(value), imm(std::countr_zero(number - 1)), get(value)});
    if (upper_bound(value) >> 24 == 0 && upper_bound(factor) >> 24 == 0)
        return std::nullopt;
    if (upper_bound(value) >> 23 == 0 && int32_t(number) < 0 && int32_t(number) >= -(1 << 23))
        return e_.valu(Op::v_mul_i32_i24, {imm(number), get(value)});
    // A sum or a difference of two powers of two.
    const uint32_t lowest = number & (0 - number);
    const Operand low_shift = imm(std::countr_zero(number) & 31);
    if (std::has_single_bit(number - lowest)) {
        const Operand low = e_.valu(Op::v_lshlrev_b32, {low_shift, get(value)});
        return e_.valu(Op::v_lshl_add_u32, {get(value), imm(std::countr_zero(number - lowest)), low});
    }
    if (lowest == 1 && std::has_single_bit(number + 1)) {
        const Operand high = e_.valu(Op::v_lshlrev_b32, {imm(std::countr_zero(number + 1)), get(value)});
        return e_.valu(Op::v_sub_nc_u32, {high, get(value)});
    }
    // Uniform factors are multiplied by the scalar unit first.
    Operand scalar = get(factor);
    Value rest = value;
    for (unsigned depth = 0; depth < 3; ++depth) {
        const NirInstr* const inner = absorbable(rest, NirOp::imul);
        if (!inner || is_scalar(source(*inner, 0)) == is_scalar(source(*inner, 1)))
            break;
        const unsigned uniform = is_scalar(source(*inner, 0)) ? 0 : 1;
        scalar = e_.salu(Op::s_mul_i32, scalar, get_source(*inner, uniform));
        rest = source(*inner, 1 - uniform);
    }
    return rest == value ? std::nullopt : std::optional(e_.valu(Op::v_mul_lo_u32, {scalar, get(rest)}));
}

Operand Selector::select_integer(const NirInstr& instr) {
    if (const std::optional<BitField> field = match_bit_field(instr);
        field && (instr.op != NirOp::iand || field->offset != 0)) {
        if (field->base != source(instr, 0) && (instr.op != NirOp::iand || field->base != source(instr, 1)))
            producers_[index_] = e_.next_instr();
        if (field->offset + field->width == 32)
            return e_.valu(field->is_signed ? Op::v_ashrrev_i32 : Op::v_lshrrev_b32,
                           {imm(field->offset), get(field->base)});
        return e_.valu(field->is_signed ? Op::v_bfe_i32 : Op::v_bfe_u32,
                       {get(field->base), imm(field->offset), imm(field->width)});
    }
    if (const std::optional<Operand> folded = instr.source_count == 2 ? fold_bit_select(instr) : std::nullopt)
        return *folded;
    if (const std::optional<Operand> folded = fold_three_operands(instr))
        return *folded;
    const Operand x = get_source(instr, 0);
    for (unsigned i = 0; instr.op == NirOp::imul && i < 2; ++i)
        if (const std::optional<Operand> product = shorten_product(source(instr, i), source(instr, 1 - i)))
            return *product;
    Op op = vector_integer_opcode(instr.op);
    if (op != Op::none && instr.source_count == 2) {
        if (instr.op == NirOp::imul && upper_bound(source(instr, 0)) >> 24 == 0 &&
            upper_bound(source(instr, 1)) >> 24 == 0)
            op = Op::v_mul_u32_u24;
        const unsigned first = instr.has(nir::trait::shift);
        const Operand parts[] = {get_part(source(instr, first)), get_part(source(instr, 1 - first))};
        if (info(op).has_form(Encoding::Vop2Sdwa) && (parts[0].payload | parts[1].payload) != 0 &&
            e_.is_legal(op, parts)) {
            producers_[index_] = e_.next_instr();
            return e_.valu(op, parts);
        }
        return e_.valu(op, {get_source(instr, first), get_source(instr, 1 - first)});
    }
    switch (instr.op) {
    case NirOp::inot:
        if (const NirInstr* inner = absorbable(source(instr, 0), NirOp::ixor))
            return e_.valu(Op::v_xnor_b32, {get_source(*inner, 0), get_source(*inner, 1)});
        [[fallthrough]];
    case NirOp::bit_reverse:
    case NirOp::find_lsb: return e_.valu(op, {x});
    case NirOp::ineg: return e_.valu(Op::v_sub_nc_u32, {imm(0), x});
    case NirOp::iabs: return e_.valu(Op::v_max_i32, {x, e_.valu(Op::v_sub_nc_u32, {imm(0), x})});
    case NirOp::uror: return e_.valu(Op::v_alignbit_b32, {x, x, get_source(instr, 1)});
    case NirOp::udot_4x8:
    case NirOp::sdot_4x8: {
        // A packed operation would take an inline constant for one of its halves.
        const Operand y = get_source(instr, 1), first = is_constant(x) ? e_.to_sgpr(x) : x;
        return e_.valu(instr.op == NirOp::udot_4x8 ? Op::v_dot4_u32_u8 : Op::v_dot4_i32_i8,
                       {first, is_constant(y) ? e_.to_sgpr(y) : y, get_source(instr, 2)});
    }
    case NirOp::bit_count: return e_.valu(Op::v_bcnt_u32_b32, {x, imm(0)});
    case NirOp::clz: return e_.valu(Op::v_min_u32, {imm(32), e_.valu(Op::v_ffbh_u32, {x})});
    case NirOp::ufind_msb:
    case NirOp::ifind_msb: {
        // The hardware counts from the top, and gives -1 for none.
        const Operand from_top = e_.valu(instr.op == NirOp::ufind_msb ? Op::v_ffbh_u32 : Op::v_ffbh_i32, {x});
        return e_.valu(Op::v_max_i32, {imm(-1), e_.valu(Op::v_xor_b32, {imm(31), from_top})});
    }
    case NirOp::bitfield_uextract:
    case NirOp::bitfield_iextract: return select_bit_field(instr);
    default: unsupported(instr);
    }
}

} // namespace tepui::rdna

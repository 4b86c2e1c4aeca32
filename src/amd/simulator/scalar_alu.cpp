// The scalar ALU. Bitwise operations and moves track undefined bits one by one, since the bits of inactive lanes in a
// lane mask are often undefined and harmless. Other operations give an undefined result if any input bit is.
#include <algorithm>

#include "amd/simulator/wave.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

// A bit of the result is undefined if the inputs that are possible allow both 0 and 1. OpInfo::condition is the table.
Scalar apply_logic(unsigned table, Scalar a, Scalar b) {
    uint64_t may_be[2] = {};
    for (unsigned inputs = 0; inputs < 4; ++inputs)
        may_be[table >> inputs & 1] |=
            ((inputs & 2 ? a.bits : ~a.bits) | a.undefined) & ((inputs & 1 ? b.bits : ~b.bits) | b.undefined);
    return {~may_be[0], may_be[0] & may_be[1]};
}

uint64_t doubled_bits(uint32_t bits) {
    uint64_t result = 0;
    for_each_bit(bits, [&](unsigned bit) { result |= uint64_t{3} << 2 * bit; });
    return result;
}

bool compare_scalars(const Step& step, uint64_t a, uint64_t b) {
    const OpInfo& op = *step.op;
    const bool is_signed = op.types[Src0] == Type::I32;
    if (op.condition == 0) // s_bitcmp0 or s_bitcmp1
        return (a >> (b & (32 * step.sizes[Src0] - 1)) & 1) ==
               (step.instr.op == Op::s_bitcmp1_b32 || step.instr.op == Op::s_bitcmp1_b64);
    if (op.encoding == Encoding::SopkRead)
        b = is_signed ? int16_t(step.instr.imm) : step.instr.imm;
    const bool less = is_signed ? int32_t(a) < int32_t(b) : a < b;
    const bool equal = is_signed ? int32_t(a) == int32_t(b) : a == b;
    return (op.condition & (less ? 1 : equal ? 2 : 4)) != 0;
}

// Sets `flag` where SCC is something other than "the result is not zero".
uint64_t scalar_arithmetic(const Step& step, uint64_t a, uint64_t b, bool carry, std::optional<bool>& flag) {
    const auto x = int64_t(int32_t(a)), y = int64_t(int32_t(b));
    const int64_t k = int16_t(step.instr.imm);
    const unsigned bits = step.sizes[Dst] == 2 ? 64 : 32, shift = b & (bits - 1);
    auto with_carry = [&](uint64_t sum) { return flag = sum >> 32 != 0, sum; };
    auto with_overflow = [&](int64_t sum) { return flag = sum != int32_t(sum), uint64_t(sum); };
    auto choose = [&](bool first) { return flag = first, first ? a : b; };
    switch (step.instr.op) {
    case Op::s_add_u32: return with_carry(a + b);
    case Op::s_sub_u32: return with_carry(a - b);
    case Op::s_addc_u32: return with_carry(a + b + carry);
    case Op::s_subb_u32: return with_carry(a - b - carry);
    case Op::s_add_i32: return with_overflow(x + y);
    case Op::s_sub_i32: return with_overflow(x - y);
    case Op::s_addk_i32: return with_overflow(x + k);
    case Op::s_lshl1_add_u32:
    case Op::s_lshl2_add_u32:
    case Op::s_lshl3_add_u32:
    case Op::s_lshl4_add_u32: return with_carry((a << step.op->variant) + b);
    case Op::s_min_i32: return choose(x < y);
    case Op::s_min_u32: return choose(a < b);
    case Op::s_max_i32: return choose(x > y);
    case Op::s_max_u32: return choose(a > b);
    case Op::s_lshl_b32:
    case Op::s_lshl_b64: return a << shift;
    case Op::s_lshr_b32:
    case Op::s_lshr_b64: return a >> shift;
    case Op::s_absdiff_i32: return int32_t(a - b) < 0 ? uint32_t(b - a) : uint32_t(a - b);
    case Op::s_ashr_i32: return x >> shift;
    case Op::s_ashr_i64: return int64_t(a) >> shift;
    case Op::s_bfe_u32:
    case Op::s_bfe_u64: return a >> shift & low_mask(get_field(b, 16, 7));
    case Op::s_bfe_i32:
    case Op::s_bfe_i64: {
        const unsigned width = std::min(get_field(b, 16, 7), bits);
        return width == 0 ? 0 : sign_extend((bits == 64 ? int64_t(a) : x) >> shift, width);
    }
    case Op::s_bfm_b32:
    case Op::s_bfm_b64: return low_mask(a & (bits - 1)) << shift;
    case Op::s_mul_i32: return a * b;
    case Op::s_mulk_i32: return x * k;
    case Op::s_mul_hi_u32: return a * b >> 32;
    case Op::s_mul_hi_i32: return x * y >> 32;
    case Op::s_pack_ll_b32_b16: return (a & 0xffff) | b << 16;
    case Op::s_pack_lh_b32_b16: return (a & 0xffff) | (b & 0xffff0000);
    case Op::s_pack_hl_b32_b16: return a >> 16 | b << 16;
    case Op::s_pack_hh_b32_b16: return a >> 16 | (b & 0xffff0000);
    case Op::s_bitreplicate_b64_b32: return doubled_bits(a);
    case Op::s_movk_i32: return k;
    case Op::s_abs_i32: return x < 0 ? -x : x;
    case Op::s_brev_b32: return reverse_bits(a);
    case Op::s_brev_b64: return uint64_t{reverse_bits(a)} << 32 | reverse_bits(a >> 32);
    case Op::s_sext_i32_i8: return sign_extend(a, 8);
    case Op::s_sext_i32_i16: return sign_extend(a, 16);
    case Op::s_bcnt1_i32_b32:
    case Op::s_bcnt1_i32_b64: return std::popcount(a);
    case Op::s_ff1_i32_b32:
    case Op::s_ff1_i32_b64: return a == 0 ? -1 : std::countr_zero(a);
    case Op::s_flbit_i32_b32: return a == 0 ? -1 : std::countl_zero(uint32_t(a));
    case Op::s_flbit_i32_b64: return a == 0 ? -1 : std::countl_zero(a);
    case Op::s_flbit_i32: return x == 0 || x == -1 ? -1 : std::countl_zero(uint32_t(x < 0 ? ~x : x));
    case Op::s_flbit_i32_i64: return a + 1 <= 1 ? -1 : std::countl_zero(int64_t(a) < 0 ? ~a : a);
    default: fail_check("every scalar opcode is simulated", __func__);
    }
}

std::optional<Scalar> scalar_move(const Wave& wave, const Step& step, Scalar a, Scalar b) {
    const Scalar flag = wave.condition_code;
    auto select = [&](Scalar yes, Scalar no) {
        return flag.undefined ? Scalar{0, ~uint64_t{0}} : flag.bits ? yes : no;
    };
    switch (step.instr.op) {
    case Op::s_mov_b32:
    case Op::s_mov_b64: return a;
    case Op::s_not_b32:
    case Op::s_not_b64: return Scalar{~a.bits, a.undefined};
    case Op::s_wqm_b32:
    case Op::s_wqm_b64: {
        const uint64_t certain = whole_quads(a.bits & ~a.undefined);
        return Scalar{certain, whole_quads(a.undefined) & ~certain};
    }
    case Op::s_cselect_b32:
    case Op::s_cselect_b64: return select(a, b);
    case Op::s_cmovk_i32: return select({uint64_t(int16_t(step.instr.imm))}, a);
    default: return std::nullopt;
    }
}

} // namespace

void execute_scalar_alu(Wave& wave, const Step& step) {
    const Instr& instr = step.instr;
    const OpInfo& op = *step.op;
    const unsigned size = step.sizes[Dst];
    const auto source = [&](Slot slot) { return step.sizes[slot] != 0 ? wave.read(step, slot) : Scalar{}; };
    const Scalar a = op.has(OpFlag::ReadsDst) ? wave.read(instr.reg[Dst], 1, instr) : source(Src0);
    const Scalar b = op.has(OpFlag::WritesExec) ? wave.read_sgprs(exec, size) : source(Src1);
    const bool undefined =
        (a.undefined | b.undefined | (op.has(OpFlag::ReadsScc) ? wave.condition_code.undefined : 0)) != 0;
    if (size == 0) {
        wave.condition_code = {compare_scalars(step, a.bits, b.bits), undefined};
        return;
    }
    Scalar result;
    std::optional<bool> flag;
    if (op.condition != 0)
        result = apply_logic(op.condition, a, b);
    else if (const std::optional<Scalar> moved = scalar_move(wave, step, a, b))
        result = *moved;
    else
        result = {scalar_arithmetic(step, a.bits, b.bits, wave.condition_code.bits, flag),
                  undefined ? ~uint64_t{0} : 0};

    if (op.has(OpFlag::WritesScc)) {
        const uint64_t width = low_mask(32 * size);
        const bool certain_one = (result.bits & ~result.undefined & width) != 0;
        wave.condition_code = {flag.value_or(certain_one), (result.undefined & width) != 0 && !certain_one};
    }
    // A saveexec gives the old EXEC, and a wrexec the new one.
    const bool saves =
        op.has(OpFlag::WritesExec) && instr.op != Op::s_andn2_wrexec_b32 && instr.op != Op::s_andn2_wrexec_b64;
    wave.write(instr.reg[Dst], size, saves ? b : result);
    if (op.has(OpFlag::WritesExec))
        wave.write(exec, size, result);
}

} // namespace tepui::rdna

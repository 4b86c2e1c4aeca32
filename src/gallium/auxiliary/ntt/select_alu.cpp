// Selects arithmetic. Most operations are one row of a table. A boolean is 0 or ~0, or on a chip without integers 0.0
// or 1.0, where AND is a product and OR a maximum.
#include <numbers>

#include "gallium/auxiliary/ntt/selector.h"

namespace tepui::ntt {
namespace {

struct AluRow {
    nir::Op op;
    tgsi::Opcode opcode;
    tgsi::Opcode with_float_booleans = opcode;
};

constexpr std::array<AluRow, nir::op_count> make_alu_table() {
    using enum nir::Op;
    using enum tgsi::Opcode;
    const AluRow rows[] = {
        {fsat, MOV},
        {fsign, SSG},
        {ffloor, FLR},
        {fceil, CEIL},
        {ftrunc, TRUNC},
        {fround_even, ROUND},
        {ffract, FRC},
        {fadd, ADD},
        {fmul, MUL},
        {ffma, MAD},
        {fdiv, DIV},
        {fmin, MIN},
        {fmax, MAX},
        {flrp, LRP},
        {frcp, RCP},
        {frsq, RSQ},
        {fsqrt, SQRT},
        {fexp2, EX2},
        {flog2, LG2},
        {fpow, POW},
        {fsin, SIN},
        {fcos, COS},
        {flt, FSLT, SLT},
        {fge, FSGE, SGE},
        {feq, FSEQ, SEQ},
        {fneu, FSNE, SNE},
        {ineg, INEG},
        {iabs, IABS},
        {isign, ISSG},
        {iadd, UADD},
        {imul, UMUL},
        {imul_high, IMUL_HI},
        {umul_high, UMUL_HI},
        {udiv, UDIV},
        {umod, UMOD},
        {idiv, IDIV},
        {irem, MOD},
        {imin, IMIN},
        {imax, IMAX},
        {umin, UMIN},
        {umax, UMAX},
        {inot, NOT},
        {iand, AND, MUL},
        {ior, OR, MAX},
        {ixor, XOR, SNE},
        {ishl, SHL},
        {ishr, ISHR},
        {ushr, USHR},
        {bit_count, POPC},
        {bit_reverse, BREV},
        {find_lsb, LSB},
        {ufind_msb, UMSB},
        {ifind_msb, IMSB},
        {bitfield_uextract, UBFE},
        {bitfield_iextract, IBFE},
        {bitfield_insert, BFI},
        {ilt, ISLT},
        {ige, ISGE},
        {ult, USLT},
        {uge, USGE},
        {ieq, USEQ, SEQ},
        {ine, USNE, SNE},
        {f2i, F2I},
        {f2u, F2U},
        {i2f, I2F},
        {u2f, U2F},
        {ddx, DDX},
        {ddy, DDY},
        {ddx_fine, DDX_FINE},
        {ddy_fine, DDY_FINE},
    };
    std::array<AluRow, nir::op_count> table{};
    table.fill({nop, NOP});
    for (const AluRow& row : rows)
        table[unsigned(row.op)] = row;
    return table;
}

constexpr std::array<AluRow, nir::op_count> alu_table = make_alu_table();

} // namespace

tgsi::Opcode Selector::alu_opcode(const nir::Instr& instr, bool float_booleans) const {
    const AluRow& row = alu_table[unsigned(instr.op)];
    if (row.opcode == Opcode::NOP)
        refuse(instr.info().name);
    return float_booleans ? row.with_float_booleans : row.opcode;
}

void Selector::select_alu(nir::InstrId index) {
    using enum nir::Op;
    const nir::Instr& instr = shader_[index];
    const Value a = shader_.source(instr, 0);
    // These are only other names for their source, and locate() looks through them.
    if (instr.op == fneg || instr.op == fabs || (instr.op == fsat && saturated_[a.index()]) ||
        (instr.op == b2f && !integers_))
        return;
    const tgsi::Destination to = result(index);
    const auto source = [&](unsigned i, tgsi::Type type) { return operand(shader_.source(instr, i), to.mask, type); };
    const size_t first = program_.instructions.size();
    if (instr.op == fdot) {
        const uint8_t width = low_mask(a.components());
        constexpr Opcode by_width[] = {Opcode::MUL, Opcode::DP2, Opcode::DP3, Opcode::DP4};
        emit(by_width[a.components() - 1], to, {operand(a, width), operand(shader_.source(instr, 1), width)});
    } else if (instr.op == bcsel) {
        select_choice(instr, to);
    } else if (instr.op == b2f) {
        emit_float_boolean(to, a);
    } else if (instr.op == b2i) {
        emit(Opcode::AND, to, {source(0, tgsi::Type::Uint), immediate(1)});
    } else if (instr.op == inot && !integers_) {
        emit(Opcode::ADD, to, {immediate(as_bits(1)), negated(source(0, tgsi::Type::Float))});
    } else if (!select_multiply_add(instr, to) && !select_by_sign(instr, to)) {
        emit_alu(alu_opcode(instr, !integers_), to, shader_.result(index));
    }
    if (instr.components == 1)
        scalar_writer_[index] = program_.instructions.size();
    for (size_t i = first; i < program_.instructions.size(); ++i) {
        tgsi::Instruction& emitted = program_.instructions[i];
        if (tgsi::Register(emitted.destination) == to) {
            emitted.saturate = saturated_[index] || instr.op == fsat;
            // Comparisons too, or virgl's host takes x == x for true.
            const bool has_floats =
                emitted.info().result == tgsi::Type::Float || emitted.info().sources[0] == tgsi::Type::Float;
            emitted.precise = instr.has_flag(nir::flag::exact) && limits_.modern_operands && has_floats;
        }
    }
}

// An instruction that an earlier pass has chosen. Its result stays where it is, since a 64-bit one must be in x and y.
void Selector::select_target_alu(nir::InstrId index) {
    const nir::Instr& instr = shader_[index];
    std::array<Operand, 3> sources;
    for (unsigned i = 0; i < sources.size(); ++i)
        if (const Value source = shader_.source(instr, i))
            sources[i] = operand(source, low_mask(source.components()), tgsi::Type::Uint);
    const tgsi::Destination to{result(index, true), uint8_t(low_mask(instr.components))};
    emit(Opcode(instr.kind()), to, {sources[0], sources[1], sources[2]}).precise = instr.has_flag(nir::flag::exact);
}

// Computes `value`, which is a swizzle of an operation's result.
void Selector::emit_alu(Opcode opcode, tgsi::Destination to, Value value) {
    using enum tgsi::Opcode;
    if ((opcode == SLT || opcode == SGE || opcode == SEQ || opcode == SNE) && !limits_.has(opcode))
        return emit_comparison_by_sign(opcode, to, value);
    const tgsi::OpcodeInfo& op = info(opcode);
    // Drivers disagree on whether a bit field's offset and width come from x or from each channel. With a scalar in all
    // four positions, both readings agree.
    const bool bit_field = opcode == UBFE || opcode == IBFE || opcode == BFI;
    // virglrenderer gives these the first positions of the swizzle, whatever the write mask.
    const bool ignores_mask = limits_.becomes_glsl && op.source_count == 1 && op.sources[0] != tgsi::Type::Float &&
                              op.result != tgsi::Type::Float;
    const bool one_by_one = op.kind == tgsi::Kind::Scalar || bit_field || ignores_mask;
    for (uint8_t rest = to.mask; rest != 0; rest &= ~to.mask) {
        const unsigned channel = std::countr_zero(rest);
        to.mask = one_by_one ? 1U << channel : rest;
        std::array<Operand, 4> sources;
        for (unsigned i = 0; i < op.source_count; ++i) {
            // LRP takes the weight first, and then the value for a weight of one.
            const Value source = source_for(value, opcode == LRP ? 2 - i : i);
            sources[i] = one_by_one ? scalar_operand(source.channel(channel), op.sources[i])
                                    : operand(source, to.mask, op.sources[i]);
        }
        if ((opcode == SIN || opcode == COS) && limits_.angles != tgsi::Angles::Any)
            sources[0] = reduce_angle(sources[0]);
        // i915 builds these of two comparisons, and would copy a second constant for each.
        if ((opcode == SEQ || opcode == SNE) && limits_.absolute == tgsi::Absolute::ByInstruction &&
            sources[0].file == tgsi::File::Constant &&
            (sources[1].file == tgsi::File::Constant ||
             (sources[1].file == tgsi::File::Immediate && !is_zero(source_for(value, 1)))))
            sources[0] = compute(MOV, to.mask, {sources[0]});
        emit(opcode, to, {sources[0], sources[1], sources[2], sources[3]});
    }
}

// Brings an angle into the range that the chip's SIN and COS take. This is not done in nir, which would fold the sine
// of a constant number of turns as if it were radians.
Selector::Operand Selector::reduce_angle(const Operand& radians) {
    constexpr float pi = std::numbers::pi_v<float>;
    const auto number = [&](float value) { return immediate(as_bits(value)); };
    const bool centred = limits_.angles == tgsi::Angles::OnePeriod;
    const Operand turns = centred ? compute(Opcode::MAD, 1, {radians, number(0.5F / pi), number(0.5F)})
                                  : compute(Opcode::MUL, 1, {radians, number(0.5F / pi)});
    Operand angle = compute(Opcode::FRC, 1, {turns});
    if (centred)
        angle = compute(Opcode::MAD, 1, {angle, number(2 * pi), number(-pi)});
    angle.swizzle.fill(0);
    return angle;
}

// Folds a product or a constant shift into a sum. A difference is a UMAD by -1 too, because drivers disagree on what
// the negate modifier does to an integer.
bool Selector::select_multiply_add(const nir::Instr& instr, tgsi::Destination to) {
    using enum nir::Op;
    if (instr.op != iadd && instr.op != isub)
        return false;
    const auto integer = [&](Value value) { return operand(value, to.mask, tgsi::Type::Uint); };
    if (instr.op == isub) {
        emit(Opcode::UMAD, to, {integer(shader_.source(instr, 1)), immediate(~0U), integer(shader_.source(instr, 0))});
        return true;
    }
    for (unsigned i = 0; i < 2; ++i) {
        const Value product = shader_.source(instr, i);
        const nir::Instr* def = foldable(product);
        if (def == nullptr || (def->op != imul && def->op != ishl))
            continue;
        const Value factor = source_for(product, 1);
        if (def->op == ishl && shader_.def(factor).op != constant)
            continue;
        emit(Opcode::UMAD, to,
             {integer(source_for(product, 0)),
              def->op == imul ? integer(factor) : immediate(1U << (shader_.def(factor).imm[0] & 31)),
              integer(shader_.source(instr, 1 - i))});
        return true;
    }
    return false;
}

// The operation behind a value, if this is its only use and it is in the same block.
const nir::Instr* Selector::foldable(Value value) const {
    const nir::Instr& def = shader_.def(value);
    return def.has(nir::trait::alu) && uses_[value.index()] == 1 && value.index() > block_start_ ? &def : nullptr;
}

} // namespace tepui::ntt

// Arithmetic, comparisons, selects and kills. A boolean is 0 or ~0, or on a chip without integers 0.0 or 1.0.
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

bool is_float_comparison(const nir::Instr* instr) {
    using enum nir::Op;
    return instr != nullptr && (instr->op == flt || instr->op == fge || instr->op == feq || instr->op == fneu);
}

template <typename Operand>
Operand negated(Operand operand) {
    operand.negate = !operand.negate;
    return operand;
}

} // namespace

tgsi::Opcode Selector::alu_opcode(const nir::Instr& instr, bool float_booleans) const {
    const AluRow& row = alu_table[unsigned(instr.op)];
    if (row.opcode == Opcode::NOP)
        refuse(instr.info().name);
    return float_booleans ? row.with_float_booleans : row.opcode;
}

void Selector::select_alu(uint32_t index) {
    using enum nir::Op;
    const nir::Instr& instr = shader_[index];
    const Value a = shader_.source(instr, 0);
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
        // virglrenderer's CMP takes the wrong side for a NaN, so where UCMP exists a float comparison stays.
        const bool compared = integers_ && is_float_comparison(foldable(a));
        const Test condition = compared ? Test{source(0, tgsi::Type::Uint)} : test(a, to.mask);
        emit(condition.negative ? Opcode::CMP : Opcode::UCMP, to,
             {condition.operand, source(condition.inverted ? 2 : 1, tgsi::Type::Float),
              source(condition.inverted ? 1 : 2, tgsi::Type::Float)});
    } else if (instr.op == b2f) {
        emit_float_boolean(to, a);
    } else if (instr.op == b2i) {
        emit(Opcode::AND, to, {source(0, tgsi::Type::Uint), immediate(1)});
    } else if (instr.op == inot && !integers_) {
        emit(Opcode::ADD, to, {immediate(as_bits(1)), negated(source(0, tgsi::Type::Float))});
    } else if (!select_multiply_add(instr, to)) {
        emit_alu(alu_opcode(instr, !integers_), to, shader_.result(index));
    }
    if (instr.components == 1)
        scalar_writer_[index] = program_.instructions.size();
    for (size_t i = first; i < program_.instructions.size(); ++i) {
        tgsi::Instruction& emitted = program_.instructions[i];
        if (tgsi::Register(emitted.destination) == to) {
            emitted.saturate = saturated_[index] || instr.op == fsat;
            emitted.precise = instr.has_flag(nir::flag::exact) && limits_.modern_operands &&
                              emitted.info().result == tgsi::Type::Float;
        }
    }
}

// Computes `value`, which is a swizzle of an operation's result.
void Selector::emit_alu(Opcode opcode, tgsi::Destination to, Value value) {
    const tgsi::OpcodeInfo& op = info(opcode);
    // Consumers disagree on whether these read x or each channel. With one letter four times, it does not matter.
    const bool bit_field = opcode == Opcode::UBFE || opcode == Opcode::IBFE || opcode == Opcode::BFI;
    const bool one_by_one = op.kind == tgsi::Kind::Scalar || bit_field;
    for (uint8_t rest = to.mask; rest != 0; rest &= ~to.mask) {
        const unsigned channel = std::countr_zero(rest);
        to.mask = one_by_one ? 1U << channel : rest;
        std::array<Operand, 4> sources;
        for (unsigned i = 0; i < op.source_count; ++i) {
            // LRP takes the weight first, and then the value for a weight of one.
            const Value source = source_for(value, opcode == Opcode::LRP ? 2 - i : i);
            sources[i] = one_by_one ? scalar_operand(source.channel(channel), op.sources[i])
                                    : operand(source, to.mask, op.sources[i]);
        }
        emit(opcode, to, {sources[0], sources[1], sources[2], sources[3]});
    }
}

// UMAD also subtracts, with no need for a negation of integers, which consumers read differently.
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

void Selector::emit_float_boolean(tgsi::Destination to, Value condition) {
    if (const nir::Instr* comparison = foldable(condition); is_float_comparison(comparison))
        emit_alu(alu_opcode(*comparison, true), to, condition);
    else
        emit(Opcode::AND, to, {operand(condition, to.mask, tgsi::Type::Uint), immediate(as_bits(1))});
}

// The operation behind a value, if this is its only use and it is in the same block.
const nir::Instr* Selector::foldable(Value value) const {
    const nir::Instr& def = shader_.def(value);
    return def.has(nir::trait::alu) && uses_[value.index()] == 1 && value.index() > block_start_ ? &def : nullptr;
}

bool Selector::is_zero(Value value) const {
    for (unsigned i = 0; i < value.components(); ++i)
        if (shader_.constant(value, i) != 0U)
            return false;
    return true;
}

Selector::Test Selector::test(Value condition, uint8_t positions) {
    using enum nir::Op;
    const nir::Instr* def = foldable(condition);
    if (integers_ && def != nullptr && (def->op == ine || def->op == ieq) && is_zero(source_for(condition, 1)))
        return {operand(source_for(condition, 0), positions, tgsi::Type::Uint), false, def->op == ieq};
    // A sign test is exact only for `less`. The chips without integers have no NaN to get wrong, and no cheaper way.
    if (is_float_comparison(def) && (def->op == flt || !integers_)) {
        const Value a = source_for(condition, 0), b = source_for(condition, 1);
        std::optional<Operand> difference;
        if (is_zero(a) || is_zero(b)) {
            difference = is_zero(b) ? operand(a, positions) : negated(operand(b, positions));
        } else if (!integers_) {
            const tgsi::Destination to = temporary(positions);
            emit(Opcode::ADD, to, {operand(a, positions), negated(operand(b, positions))});
            difference = operand_of(to);
        }
        if (difference && (def->op == feq || def->op == fneu))
            difference->absolute = difference->negate = true;
        if (difference)
            return {*difference, true, def->op == fge || def->op == feq};
    }
    const Operand value = operand(condition, positions, tgsi::Type::Uint);
    return {integers_ ? value : negated(value), !integers_};
}

void Selector::select_kill(const nir::Instr& instr) {
    const Value condition = shader_.source(instr, 0).splat(4);
    const bool always = shader_.constant(condition).has_value();
    if (instr.op == nir::Op::demote_if && limits_.has(Opcode::DEMOTE)) {
        emit(Opcode::UIF, {}, {scalar_operand(condition, tgsi::Type::Uint)});
        emit(Opcode::DEMOTE);
        emit(Opcode::ENDIF);
        return;
    }
    if (always && !limits_.lookups_in_phases) {
        emit(Opcode::KILL);
        return;
    }
    const nir::Instr* def = foldable(condition);
    const bool less = def != nullptr && def->op == nir::Op::flt;
    Operand negative;
    if (less && (!integers_ || is_zero(source_for(condition, 0)) || is_zero(source_for(condition, 1)))) {
        negative = test(limits_.lookups_in_phases ? condition : condition.channel(0),
                        limits_.lookups_in_phases ? tgsi::all_channels : 1)
                       .operand;
    } else if (integers_) {
        const tgsi::Destination to = temporary(1);
        emit_float_boolean(to, condition);
        negative = negated(operand_of(to));
    } else {
        negative = negated(scalar_operand(condition, tgsi::Type::Float));
    }
    if (limits_.lookups_in_phases) {
        // The texture unit does the killing, and reads a whole register as it is.
        const tgsi::Destination to = temporary(tgsi::all_channels, true);
        emit(Opcode::MOV, to, {negative});
        negative = operand_of(to);
    } else {
        negative.swizzle.fill(negative.swizzle[0]);
    }
    emit(Opcode::KILL_IF, {}, {negative});
}

} // namespace tepui::ntt

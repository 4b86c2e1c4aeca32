// Selects comparisons, selects and kills from what the chip has. SLT, SGE, SEQ and SNE give 0.0 or 1.0. CMP picks by
// whether its first operand is negative, and UCMP by whether it is not zero. r300's fragment shaders have only CMP, and
// its vertex shaders only the first four, so each kind can be built from the other.
#include <cmath>

#include "gallium/auxiliary/ntt/selector.h"

namespace tepui::ntt {
namespace {

// The opcode that gives 0.0 or 1.0, or NOP if this is no comparison of floats.
tgsi::Opcode float_comparison(const nir::Instr* instr) {
    switch (instr != nullptr ? instr->op : nir::Op::nop) {
    case nir::Op::flt: return tgsi::Opcode::SLT;
    case nir::Op::fge: return tgsi::Opcode::SGE;
    case nir::Op::feq: return tgsi::Opcode::SEQ;
    case nir::Op::fneu: return tgsi::Opcode::SNE;
    default: return tgsi::Opcode::NOP;
    }
}

bool is_finite_constant(const nir::Code& code, nir::Value value) {
    for (unsigned i = 0; i < value.components(); ++i)
        if (const std::optional<uint64_t> bits = code.constant(value, i); !bits || !std::isfinite(as_float(*bits)))
            return false;
    return true;
}

} // namespace

bool Selector::is_zero(Value value) const {
    for (unsigned i = 0; i < value.components(); ++i)
        if (shader_.constant(value, i) != 0U)
            return false;
    return true;
}

// a < b holds where a - b is negative, and a != b where -|a - b| is. The other two comparisons are their inverses.
Selector::Test Selector::sign_test(Opcode comparison, Value a, Value b, uint8_t positions) {
    Operand difference = is_zero(b) ? operand(a, positions)
                         : is_zero(a)
                             ? negated(operand(b, positions))
                             : compute(Opcode::ADD, positions, {operand(a, positions), negated(operand(b, positions))});
    if (comparison == Opcode::SEQ || comparison == Opcode::SNE)
        difference.absolute = difference.negate = true;
    return {difference, true, comparison == Opcode::SGE || comparison == Opcode::SEQ};
}

// The cheapest operand by which CMP, UCMP or KILL_IF can decide the condition.
Selector::Test Selector::test(Value condition, uint8_t positions) {
    using enum nir::Op;
    const nir::Instr* def = foldable(condition);
    if (integers_ && def != nullptr && (def->op == ine || def->op == ieq) && is_zero(source_for(condition, 1)))
        return {operand(source_for(condition, 0), positions, tgsi::Type::Uint), false, def->op == ieq};
    // A sign test is exact only for `less` against zero. The chips without integers have no NaN to get wrong.
    if (const Opcode comparison = float_comparison(def); comparison != Opcode::NOP) {
        const Value a = source_for(condition, 0), b = source_for(condition, 1);
        if (!integers_ || (comparison == Opcode::SLT && (is_zero(a) || is_zero(b))))
            return sign_test(comparison, a, b, positions);
    }
    if (const auto known = sign_tests_.find(condition.index()); known != sign_tests_.end()) {
        Test shared = known->second;
        for_each_bit(positions, [&](unsigned i) {
            shared.operand.swizzle[i] = known->second.operand.swizzle[condition.swizzle(i)];
        });
        return shared;
    }
    const Operand value = operand(condition, positions, tgsi::Type::Uint);
    return {integers_ ? value : negated(value), !integers_};
}

Selector::Operand Selector::branch_condition(Value condition) {
    const Opcode comparison = float_comparison(foldable(condition));
    if (!limits_.branches_on_comparisons || comparison == Opcode::NOP)
        return scalar_operand(condition, tgsi::Type::Uint);
    Operand outcome = compute(comparison, 1,
                              {scalar_operand(source_for(condition, 0), tgsi::Type::Float),
                               scalar_operand(source_for(condition, 1), tgsi::Type::Float)});
    outcome.swizzle.fill(0);
    return outcome;
}

// `value` is an operation's whole result. The selects that depend on it use the difference, and skip the 0.0 or 1.0.
void Selector::emit_comparison_by_sign(Opcode comparison, tgsi::Destination to, Value value) {
    const Test sign = sign_test(comparison, source_for(value, 0), source_for(value, 1), to.mask);
    sign_tests_.emplace(value.index(), sign);
    emit(Opcode::CMP, to,
         {sign.operand, immediate(as_bits(sign.inverted ? 0 : 1)), immediate(as_bits(sign.inverted ? 1 : 0))});
}

// Makes 0.0 or 1.0 of a condition, on a chip with integers.
void Selector::emit_float_boolean(tgsi::Destination to, Value condition) {
    if (const Opcode comparison = float_comparison(foldable(condition)); comparison != Opcode::NOP)
        emit_alu(comparison, to, condition);
    else
        emit(Opcode::AND, to, {operand(condition, to.mask, tgsi::Type::Uint), immediate(as_bits(1))});
}

// Where a comparison takes a CMP to become 0.0 or 1.0, that CMP can as well do the AND, OR or product that follows.
bool Selector::select_by_sign(const nir::Instr& instr, tgsi::Destination to) {
    using enum nir::Op;
    if (limits_.has(Opcode::SLT) || (instr.op != iand && instr.op != ior && instr.op != fmul))
        return false;
    for (unsigned i = 0; i < 2; ++i) {
        Value condition = shader_.source(instr, i);
        if (const nir::Instr* factor = foldable(condition); factor != nullptr && factor->op == b2f)
            condition = source_for(condition, 0);
        if (float_comparison(foldable(condition)) == Opcode::NOP)
            continue;
        const Test sign = test(condition, to.mask);
        Operand if_true = operand(shader_.source(instr, 1 - i), to.mask), if_false = if_true;
        (instr.op == ior ? if_true : if_false) = immediate(as_bits(instr.op == ior ? 1 : 0));
        emit(Opcode::CMP, to, {sign.operand, sign.inverted ? if_false : if_true, sign.inverted ? if_true : if_false});
        return true;
    }
    return false;
}

void Selector::select_choice(const nir::Instr& instr, tgsi::Destination to) {
    if (!integers_ && !limits_.has(Opcode::CMP))
        return choose_by_products(instr, to);
    const Value value = shader_.source(instr, 0);
    // virglrenderer's CMP takes the wrong side for a NaN, so where UCMP exists a float comparison stays.
    const bool compared = integers_ && float_comparison(foldable(value)) != Opcode::NOP;
    const Test condition = compared ? Test{operand(value, to.mask, tgsi::Type::Uint)} : test(value, to.mask);
    const Operand first = operand(shader_.source(instr, condition.inverted ? 2 : 1), to.mask),
                  second = operand(shader_.source(instr, condition.inverted ? 1 : 2), to.mask);
    if (!limits_.selects_three_temporaries && tgsi::are_three_temporaries(condition.operand, first, second))
        return choose_by_products(instr, to);
    emit(condition.negative ? Opcode::CMP : Opcode::UCMP, to, {condition.operand, first, second});
}

// c * a + (1 - c) * b. It is exact whatever the other side holds, since on these chips zero times anything is zero.
void Selector::choose_by_products(const nir::Instr& instr, tgsi::Destination to) {
    TEPUI_CHECK(limits_.zero_products);
    const Value condition = shader_.source(instr, 0), a = shader_.source(instr, 1), b = shader_.source(instr, 2);
    const Operand weight = operand(condition, to.mask);
    if (is_zero(b)) {
        emit(Opcode::MUL, to, {weight, operand(a, to.mask)});
        return;
    }
    Operand other;
    // b - c * b needs no complement, but would make a NaN of an infinity.
    if (is_finite_constant(shader_, b)) {
        const Operand constant = operand(b, to.mask);
        other = compute(Opcode::MAD, to.mask, {negated(weight), constant, constant});
    } else {
        const auto [complement, fresh] = complements_.try_emplace({condition.bits(), to.mask});
        if (fresh)
            complement->second = compute(Opcode::ADD, to.mask, {immediate(as_bits(1)), negated(weight)});
        if (is_zero(a)) {
            emit(Opcode::MUL, to, {complement->second, operand(b, to.mask)});
            return;
        }
        other = compute(Opcode::MUL, to.mask, {complement->second, operand(b, to.mask)});
    }
    emit(Opcode::MAD, to, {weight, operand(a, to.mask), other});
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

// Selects arithmetic. The QPU has no negating source modifier, so a negation travels with its value until a subtraction
// or a constant absorbs it, and is emitted only if none does.
#include <numbers>
#include <utility>

#include "broadcom/compiler/selector.h"
#include "util/bits.h"

namespace tepui::v3d {

DirectOperation direct_operation(nir::Op op) {
    using nir::Op;
    using Q = qpu::Op;
    switch (op) {
    case Op::iadd: return {Q::Add};
    case Op::isub: return {Q::Sub};
    case Op::ineg: return {Q::Neg};
    case Op::imin: return {Q::Min};
    case Op::imax: return {Q::Max};
    case Op::umin: return {Q::Umin};
    case Op::umax: return {Q::Umax};
    case Op::iand: return {Q::And};
    case Op::ior: return {Q::Or};
    case Op::ixor: return {Q::Xor};
    case Op::inot: return {Q::Not};
    case Op::ishl: return {Q::Shl};
    case Op::ishr: return {Q::Asr};
    case Op::ushr: return {Q::Shr};
    case Op::uror: return {Q::Ror};
    case Op::clz: return {Q::Clz};
    case Op::i2f: return {Q::Itof};
    case Op::u2f: return {Q::Utof};
    case Op::fadd: return {Q::Fadd, Takes::Halves};
    case Op::fmul: return {Q::Fmul, Takes::Halves};
    case Op::fmin: return {Q::Fmin, Takes::Halves};
    case Op::fmax: return {Q::Fmax, Takes::Halves};
    case Op::ffloor: return {Q::Ffloor, Takes::Halves};
    case Op::fceil: return {Q::Fceil, Takes::Halves};
    case Op::ftrunc: return {Q::Ftrunc, Takes::Halves};
    case Op::fround_even: return {Q::Fround, Takes::Halves};
    case Op::f2i: return {Q::Ftoiz, Takes::Halves};
    case Op::f2u: return {Q::Ftouz, Takes::Halves};
    case Op::pack_half: return {Q::Vfpack, Takes::Halves};
    default: return {};
    }
}

// The value with only such modifiers as a float operation can take.
Scalar Selector::float_source(Scalar value, bool takes_abs) {
    return value.negated || (value.unpack == qpu::Unpack::Abs && !takes_abs) ? plain(value) : value;
}

// A source has one unpack, so any that the value has is applied first. abs makes a negation or another abs needless.
Scalar Selector::with_unpack(Scalar value, qpu::Unpack unpack) {
    if (unpack == qpu::Unpack::Abs)
        value.negated = false;
    if (unpack != qpu::Unpack::Abs || value.unpack != unpack)
        value = plain(value);
    value.unpack = unpack;
    return value;
}

Selector::Operation Selector::float_sum(const nir::Instr& instr) {
    Scalar a = source(instr, 0), b = source(instr, 1);
    // -(a + b) differs from -a - b in the sign of a zero.
    if (a.negated && b.negated && instr.has_flag(nir::flag::exact))
        a = plain(a);
    if (a.negated && b.negated)
        return {qpu::Op::Fadd, negate(a), negate(b), true};
    if (a.negated)
        std::swap(a, b);
    const std::optional<uint32_t> bits = constant_bits(b);
    // Only positive floats are small immediates, so a negative constant may be cheaper to subtract.
    if (b.negated || (bits && *bits >> 31 && qpu::small_immediate(*bits & 0x7fffffff)))
        return {qpu::Op::Fsub, a, negate(b)};
    return {qpu::Op::Fadd, a, b};
}

// fmin and fmax. min(-a, -b) is -max(a, b), which keeps the negation pending.
Selector::Operation Selector::float_bound(const nir::Instr& instr) {
    const Scalar a = source(instr, 0), b = source(instr, 1);
    const bool flips = a.negated && b.negated;
    const qpu::Op op = (instr.op == nir::Op::fmin) != flips ? qpu::Op::Fmin : qpu::Op::Fmax;
    return flips ? Operation{op, negate(a), negate(b), true}
                 : Operation{op, float_source(a, true), float_source(b, true)};
}

// The instruction as one operation, if it is one. The caller chooses the destination and the condition.
std::optional<Selector::Operation> Selector::single_operation(const nir::Instr& instr) {
    using nir::Op;
    if (instr.op == Op::fadd)
        return float_sum(instr);
    if (instr.op == Op::fmin || instr.op == Op::fmax)
        return float_bound(instr);
    if (instr.op == Op::fmul) {
        Scalar a = source(instr, 0), b = source(instr, 1);
        bool negated = std::exchange(a.negated, false) != std::exchange(b.negated, false);
        if (negated && constant_bits(b)) {
            b = negate(b);
            negated = false;
        }
        return Operation{qpu::Op::Fmul, a, b, negated};
    }
    const DirectOperation direct = direct_operation(instr.op);
    if (direct.op == qpu::Op::Nop)
        return std::nullopt;
    if (const nir::Instr& inner = shader_.def(shader_.source(instr, 0));
        instr.op == Op::f2i && inner.op == Op::fround_even)
        return Operation{qpu::Op::Ftoin, float_source(source(inner, 0), false)};
    const auto fit = [&](unsigned i) {
        return i >= instr.source_count       ? Scalar{}
               : direct.takes == Takes::Bits ? plain(source(instr, i))
                                             : float_source(source(instr, i), false);
    };
    Operation operation{direct.op, fit(0), fit(1)};
    // The small immediates are -16 to 15. Only five bits of a shift count matter, so every count is one of them, and
    // adding 16 is subtracting -16.
    const std::optional<uint32_t> bits = instr.source_count == 2 ? constant_bits(operation.b) : std::nullopt;
    if (bits && (instr.has(nir::trait::shift) || instr.op == Op::uror))
        operation.b = constant(uint32_t(sign_extend(*bits, 5)));
    else if (bits == 16 && direct.op == qpu::Op::Add)
        operation = {qpu::Op::Sub, operation.a, constant(0 - *bits)};
    return operation;
}

// An operation whose result is the value itself, for a masked write.
Selector::Operation Selector::exact_operation(nir::Value value) {
    if (!analysis_.deferred[value.index()])
        return move_of(scalar(value));
    const Operation operation = single_operation(shader_.def(value)).value();
    return operation.negated ? move_of(compute(operation)) : operation;
}

// `are_small` says that both factors fit smul24. A full 32-bit product takes two operations.
Scalar Selector::multiply(Scalar a, Scalar b, bool are_small) {
    if (are_small)
        return compute(qpu::Op::Smul24, a, b);
    const mir::Operand dest = b_.value(register_class);
    const bool both_uniform = a.is_uniform && b.is_uniform;
    b_.emit(Multiply, {dest}, {both_uniform ? in_register(a) : operand_of(plain(a)), operand_of(plain(b))});
    return value_of(dest);
}

// The hardware computes sin(pi * x) for x from -0.5 to 0.5. Each whole half turn that is taken off flips the sign.
Scalar Selector::sine(Scalar angle) {
    const float scale =
        std::exchange(angle.negated, false) ? -std::numbers::inv_pi_v<float> : std::numbers::inv_pi_v<float>;
    const Scalar half_turns = compute({qpu::Op::Fmul, angle, constant(as_bits(scale))});
    const Scalar rest = compute(qpu::Op::Fsub, half_turns, compute(qpu::Op::Fround, half_turns));
    const Scalar sign = compute(qpu::Op::Shl, compute(qpu::Op::Ftoin, half_turns), constant(~0U));
    return compute(qpu::Op::Xor, compute(qpu::Op::Sin, rest), sign);
}

// With t the distance to the nearest whole turn, the cosine is sin(pi * (0.5 - 2t)).
Scalar Selector::cosine(Scalar angle) {
    angle.negated = false;
    const Scalar turns = compute({qpu::Op::Fmul, angle, constant(as_bits(std::numbers::inv_pi_v<float> / 2))});
    const Scalar rest = compute(qpu::Op::Fsub, turns, compute(qpu::Op::Fround, turns));
    const Scalar twice = compute({qpu::Op::Fmul, with_unpack(rest, qpu::Unpack::Abs), constant(as_bits(2))});
    return compute(qpu::Op::Sin, compute(qpu::Op::Fsub, constant(as_bits(0.5F)), twice));
}

void Selector::select_alu(nir::InstrId index, const nir::Instr& instr) {
    using nir::Op;
    Scalar& out = result(index);
    const auto is_small = [&](unsigned i) {
        const nir::Value factor = shader_.source(instr, i);
        return shader_.constant(factor).value_or(analysis_.known_bits[factor.index()].maximum) <= largest_small_factor;
    };
    if (instr.op == Op::bcsel) {
        out = select_bcsel(index, instr);
        return;
    }
    if (instr.bit_size == 1 || instr.op == Op::b2f || instr.op == Op::b2i) {
        out = select_boolean(index, instr);
        return;
    }
    if (const std::optional<Operation> operation = single_operation(instr)) {
        out = compute(*operation);
        return;
    }
    Scalar a = source(instr, 0);
    switch (instr.op) {
    case Op::u2u: out = plain(a); break; // only next to a narrow access, which extends or cuts the value itself
    case Op::fneg: out = negate(a); break;
    case Op::fabs: out = with_unpack(a, qpu::Unpack::Abs); break;
    case Op::fsat: out = compute({qpu::Op::Fmov, with_unpack(a, qpu::Unpack::Sat)}); break;
    case Op::unpack_half_low: out = with_unpack(a, qpu::Unpack::L); break;
    case Op::unpack_half_high: out = with_unpack(a, qpu::Unpack::H); break;
    case Op::imul: out = multiply(a, source(instr, 1), is_small(0) && is_small(1)); break;
    case Op::frcp: {
        const bool negated = std::exchange(a.negated, false);
        out = compute({qpu::Op::Recip, plain(a), {}, negated});
        break;
    }
    case Op::frsq: out = compute(qpu::Op::Rsqrt, a); break;
    case Op::fexp2: out = compute(qpu::Op::Exp, a); break;
    case Op::flog2: out = compute(qpu::Op::Log, a); break;
    case Op::fsin: out = sine(a); break;
    case Op::fcos: out = cosine(a); break;
    default: refuse(instr, instr.info().name);
    }
}

} // namespace tepui::v3d

// Each operation is written as a function of one lane, without branches, which a template turns into a loop that the
// host's compiler can vectorise.
#include "freedreno/simulator/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "runtime/host_vectors.h"
#include "runtime/special_functions.h"
#include "util/half.h"

namespace tepui::adreno {
namespace {

using Word = uint32_t;

constexpr Word sign_bit = 0x80000000;

template <typename Function>
void map_lanes(const LaneSources& sources, Word* result, LaneRange range) {
    const auto [a_source, b_source, c_source] = sources;
    for (unsigned first = range.first; first < range.end; first += block_lanes) {
        const Word *a = a_source.block(first), *b = b_source.block(first), *c = c_source.block(first);
        set_block(result + first, [=](unsigned i) { return Word(Function{}(a[i], b[i], c[i])); });
    }
}

template <typename Function>
TEPUI_WIDE_VECTORS void map_lanes_wide(const LaneSources& sources, Word* result, LaneRange range) {
    map_lanes<Function>(sources, result, range);
}

template <typename Function>
Kernel kernel_for(Function /*function*/) {
    return runtime::has_wide_vectors() ? map_lanes_wide<Function> : map_lanes<Function>;
}

Word flush_denormal(float value) {
    return as_bits(value) & select_bits((as_bits(value) & runtime::float_infinity) == 0, sign_bit, ~0U);
}

float choose(bool condition, float a, float b) {
    return as_float(select_bits(condition, as_bits(a), as_bits(b)));
}

template <typename Function>
struct OnFloats {
    Word operator()(Word a, Word b, Word c) const {
        return flush_denormal(Function{}(as_float(a), as_float(b), as_float(c)));
    }
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WORDS(expression)                                                                                              \
    kernel_for([](Word a, [[maybe_unused]] Word b, [[maybe_unused]] Word c) { return expression; })
#define FLOATS(expression)                                                                                             \
    on_floats([](float a, [[maybe_unused]] float b, [[maybe_unused]] float c) -> float { return expression; })
// NOLINTEND(bugprone-macro-parentheses)

template <typename Function>
Kernel on_floats(Function /*function*/) {
    return kernel_for(OnFloats<Function>{});
}

template <typename Number>
Kernel comparison(Condition condition) {
    using std::bit_cast;
    switch (condition) {
    case Condition::Lt: return WORDS(bit_cast<Number>(a) < bit_cast<Number>(b));
    case Condition::Le: return WORDS(bit_cast<Number>(a) <= bit_cast<Number>(b));
    case Condition::Gt: return WORDS(bit_cast<Number>(a) > bit_cast<Number>(b));
    case Condition::Ge: return WORDS(bit_cast<Number>(a) >= bit_cast<Number>(b));
    case Condition::Eq: return WORDS(bit_cast<Number>(a) == bit_cast<Number>(b));
    default: return WORDS(bit_cast<Number>(a) != bit_cast<Number>(b));
    }
}

Word product_s24(Word a, Word b) {
    return Word(int32_t(a << 8) >> 8) * Word(int32_t(b << 8) >> 8);
}

// `wrapped` is the sum or difference, and the sign of `overflow` says whether it did wrap.
Word saturate_signed(Word a, Word wrapped, Word overflow) {
    return select_bits(int32_t(overflow) < 0, INT32_MAX + (a >> 31), wrapped);
}

// The operations that depend on the width of their sources, which is `bits`.
template <unsigned bits>
Kernel sized_operation(Op op) {
    constexpr Word shift = bits - 1;
    switch (op) {
    case Op::BfrevB: return WORDS(reverse_bits(a) >> (32 - bits));
    case Op::ClzB: return WORDS(a == 0 ? ~0U : bits - std::bit_width(a));
    case Op::ClzS: return WORDS(a + 1 <= 1 ? ~0U : bits - std::bit_width(int32_t(a) < 0 ? ~a : a));
    case Op::ShlB: return WORDS(a << (b & shift));
    case Op::ShrB: return WORDS(a >> (b & shift));
    case Op::AshrB: return WORDS(int32_t(a) >> (b & shift));
    case Op::Shrm: return WORDS(b >> (a & shift) & c);
    case Op::Shlm: return WORDS(b << (a & shift) & c);
    case Op::Shrg: return WORDS(b >> (a & shift) | c);
    case Op::Shlg: return WORDS(b << (a & shift) | c);
    default: return nullptr;
    }
}

Kernel saturating_operation(Op op, bool half) {
    switch (op) {
    case Op::AddU: return half ? WORDS(std::min(a + b, 0xffffU)) : WORDS(a + std::min(b, ~a));
    case Op::SubU: return WORDS(a - std::min(a, b));
    case Op::AddS:
        return half ? WORDS(std::clamp<int32_t>(a + b, INT16_MIN, INT16_MAX))
                    : WORDS(saturate_signed(a, a + b, ~(a ^ b) & (a ^ (a + b))));
    case Op::SubS:
        return half ? WORDS(std::clamp<int32_t>(a - b, INT16_MIN, INT16_MAX))
                    : WORDS(saturate_signed(a, a - b, (a ^ b) & (a ^ (a - b))));
    default: return nullptr;
    }
}

// Of `count` bytes, from byte `first` on.
template <bool signed_a, bool signed_b, unsigned first, unsigned count>
Word dot_product(Word a, Word b) {
    const auto byte = [](Word word, unsigned i, bool has_sign) {
        return has_sign ? Word(int8_t(word >> 8 * i)) : Word(uint8_t(word >> 8 * i));
    };
    Word sum = 0;
    for (unsigned i = first; i < first + count; ++i)
        sum += byte(a, i, signed_a) * byte(b, i, signed_b);
    return sum;
}

template <bool signed_a, bool signed_b>
Word saturating_dot_product(Word a, Word b, Word c) {
    const Word dot = dot_product<signed_a, signed_b, 0, 4>(a, b);
    return signed_a || signed_b ? saturate_signed(c, c + dot, ~(c ^ dot) & (c ^ (c + dot))) : c + std::min(dot, ~c);
}

template <bool signed_a>
Kernel dot_kernel(const Instruction& instruction) {
    if (instruction.op == Op::Dp2acc)
        return instruction.high ? WORDS((dot_product<signed_a, false, 2, 2>(a, b) + c))
                                : WORDS((dot_product<signed_a, false, 0, 2>(a, b) + c));
    if (instruction.sat)
        return instruction.high ? WORDS((saturating_dot_product<signed_a, true>(a, b, c)))
                                : WORDS((saturating_dot_product<signed_a, false>(a, b, c)));
    return instruction.high ? WORDS((dot_product<signed_a, true, 0, 4>(a, b) + c))
                            : WORDS((dot_product<signed_a, false, 0, 4>(a, b) + c));
}

Kernel copy_kernel() {
    return WORDS(a);
}

Kernel whole_number_kernel(Rounding rounding) {
    switch (rounding) {
    case Rounding::Zero: return FLOATS(std::trunc(a));
    case Rounding::Even: return FLOATS(std::nearbyint(a));
    case Rounding::Up: return FLOATS(std::ceil(a));
    default: return FLOATS(std::floor(a));
    }
}

// The operation itself, on sources that have been widened and have had their modifiers applied.
Kernel operation_of(const Instruction& instruction) {
    if (info(instruction.op).is_dot)
        return instruction.signed_a ? dot_kernel<true>(instruction) : dot_kernel<false>(instruction);
    if (instruction.sat && !info(instruction.op).is_float)
        return saturating_operation(instruction.op, instruction.a.half);
    switch (instruction.op) {
    case Op::AbsnegF:
    case Op::AbsnegS:
    case Op::BaryF:
    case Op::FlatB: return copy_kernel();
    case Op::SignF: return FLOATS(choose(a > 0, 1, choose(a < 0, -1, 0)));
    case Op::FloorF: return whole_number_kernel(Rounding::Down);
    case Op::CeilF: return whole_number_kernel(Rounding::Up);
    case Op::RndneF: return whole_number_kernel(Rounding::Even);
    case Op::TruncF: return whole_number_kernel(Rounding::Zero);
    case Op::RndazF: return FLOATS(std::round(a));
    case Op::AddF: return FLOATS(a + b);
    case Op::MulF: return FLOATS(a * b);
    case Op::MinF: return FLOATS(choose(a != a, b, choose(b < a, b, a)));
    case Op::MaxF: return FLOATS(choose(a != a, b, choose(b > a, b, a)));
    case Op::MadF16:
    case Op::MadF32: return FLOATS(a * b + c);
    case Op::Rcp: return FLOATS(1 / a);
    case Op::Rsq:
    case Op::Hrsq: return FLOATS(1 / std::sqrt(a));
    case Op::Log2:
    case Op::Hlog2: return FLOATS(as_float(runtime::sfu_log2(a)));
    case Op::Exp2:
    case Op::Hexp2: return FLOATS(as_float(runtime::sfu_exp2(a)));
    case Op::Sin: return FLOATS(runtime::sfu_sin_of_any(a * std::numbers::inv_pi));
    case Op::Cos: return FLOATS(runtime::sfu_sin_of_any(a * std::numbers::inv_pi + 0.5));
    case Op::Sqrt: return FLOATS(std::sqrt(a));
    case Op::CmpsF: return comparison<float>(instruction.condition);
    case Op::CmpsU: return comparison<Word>(instruction.condition);
    case Op::CmpsS: return comparison<int32_t>(instruction.condition);
    case Op::AddU: return instruction.ei ? WORDS((a & b) + ((a ^ b) >> 1)) : WORDS(a + b);
    case Op::AddS: return instruction.ei ? WORDS((a & b) + (int32_t(a ^ b) >> 1)) : WORDS(a + b);
    case Op::SubU:
    case Op::SubS: return WORDS(a - b);
    case Op::MinU: return WORDS(std::min(a, b));
    case Op::MaxU: return WORDS(std::max(a, b));
    case Op::MinS: return WORDS(std::min(int32_t(a), int32_t(b)));
    case Op::MaxS: return WORDS(std::max(int32_t(a), int32_t(b)));
    case Op::AndB: return WORDS(a & b);
    case Op::OrB: return WORDS(a | b);
    case Op::XorB: return WORDS(a ^ b);
    case Op::NotB: return WORDS(~a);
    case Op::CbitsB: return WORDS(std::popcount(a & 0xffff));
    case Op::MulU24: return WORDS((a & 0xffffff) * (b & 0xffffff));
    case Op::MulS24: return WORDS(product_s24(a, b));
    case Op::MullU: return WORDS((a & 0xffff) * (b & 0xffff));
    case Op::MadU16:
    case Op::MadU24: return WORDS((a & 0xffffff) * (b & 0xffffff) + c);
    case Op::MadS16:
    case Op::MadS24: return WORDS(product_s24(a, b) + c);
    case Op::MadshM16: return WORDS(((a & 0xffff) * (b >> 16) << 16) + c);
    case Op::SadS16:
    case Op::SadS32: return WORDS(a + b + c);
    case Op::SelB16:
    case Op::SelB32: return WORDS(select_bits(b != 0, a, c));
    case Op::Andg: return WORDS((a & b) | c);
    default: return instruction.a.half ? sized_operation<16>(instruction.op) : sized_operation<32>(instruction.op);
    }
}

// `nearest` has the bits of `got`, the float or half that is nearest to `exact`. Steps back if that was the wrong way.
template <Rounding rounding, typename Real>
Word redirect(Word nearest, Real got, Real exact) {
    const Word went_away = std::fabs(got) > std::fabs(exact);
    const Word fell_short = std::fabs(got) < std::fabs(exact);
    const bool away = rounding == Rounding::Up ? exact > 0 : rounding == Rounding::Down && exact < 0;
    return rounding == Rounding::Even ? nearest : select_bits(away, nearest + fell_short, nearest - went_away);
}

template <Rounding rounding>
struct ToHalf {
    Word operator()(Word a, Word /*b*/, Word /*c*/) const {
        const uint16_t nearest = float_to_half(as_float(a));
        return redirect<rounding>(nearest, half_to_float(nearest), as_float(a));
    }
};

template <Rounding rounding, bool has_sign>
struct ToFloat {
    Word operator()(Word a, Word /*b*/, Word /*c*/) const {
        // The host's vectors convert only signed integers.
        const double exact = has_sign ? double(int32_t(a)) : double(int32_t(a ^ sign_bit)) + 0x1p31;
        return redirect<rounding>(as_bits(float(exact)), double(float(exact)), exact);
    }
};

template <bool has_sign>
Kernel float_kernel(Rounding rounding) {
    switch (rounding) {
    case Rounding::Zero: return kernel_for(ToFloat<Rounding::Zero, has_sign>{});
    case Rounding::Even: return kernel_for(ToFloat<Rounding::Even, has_sign>{});
    case Rounding::Up: return kernel_for(ToFloat<Rounding::Up, has_sign>{});
    default: return kernel_for(ToFloat<Rounding::Down, has_sign>{});
    }
}

// Towards zero, within the bounds. A NaN gives 0.
int32_t truncate_between(float value, float lowest, float highest) {
    return int32_t(choose(value < lowest, lowest, choose(value > highest, highest, choose(value == value, value, 0))));
}

Word truncate_unsigned(float value) {
    const bool is_high = value >= 0x1p31F;
    const Word low = truncate_between(value - choose(is_high, 0x1p31F, 0), 0, 0x1.fffffep30F);
    return select_bits(value >= 0x1p32F, ~0U, low | select_bits(is_high, sign_bit, 0));
}

Kernel integer_kernel(Type type) {
    switch (type) {
    case Type::S32:
        return WORDS(
            select_bits(as_float(a) >= 0x1p31F, INT32_MAX, truncate_between(as_float(a), -0x1p31F, 0x1.fffffep30F)));
    case Type::U32: return WORDS(truncate_unsigned(as_float(a)));
    case Type::S16: return WORDS(truncate_between(as_float(a), INT16_MIN, INT16_MAX));
    default: return WORDS(truncate_between(as_float(a), 0, UINT16_MAX));
    }
}

// Rounding an integer to a float and then to a half, both in one direction, gives what rounding once would.
std::array<Kernel, 3> conversion(Type from, Type to, Rounding rounding) {
    const Kernel to_half = to == Type::F16 ? half_float_kernel(rounding) : nullptr;
    if (is_float(from) && is_float(to))
        return {to_half != nullptr ? to_half : copy_kernel()};
    if (is_float(to))
        return {is_signed(from) ? float_kernel<true>(rounding) : float_kernel<false>(rounding), to_half};
    if (is_float(from) && rounding == Rounding::Zero)
        return {integer_kernel(to)};
    if (is_float(from))
        return {whole_number_kernel(rounding), integer_kernel(to)};
    // The chip extends a byte's sign, whatever the type of the result.
    return {from == Type::U8 ? WORDS(int32_t(a << 24) >> 24) : to == Type::U8 ? WORDS(a & 255) : copy_kernel()};
}

AluPlan::Source plan_source(const Operand& operand, Widen widen) {
    if (!operand.half)
        return {};
    // A float operation on halves finds a 32-bit float in the constant file.
    if (widen == Widen::Float && (operand.is_const() || operand.kind == Operand::TableFloat))
        return {{WORDS(as_bits(half_to_float(float_to_half(as_float(a)))))}};
    return {{widening_kernel(widen, false), widening_kernel(widen, true)}};
}

// What (neg) and (abs) mean depends on the type of the op.
Kernel modifier_kernel(const OpInfo& op, const Operand& operand) {
    if (!operand.absolute && !operand.negate)
        return nullptr;
    if (op.is_float)
        return !operand.absolute ? WORDS(a ^ sign_bit) : operand.negate ? WORDS(a | sign_bit) : WORDS(a & ~sign_bit);
    if (op.is_bitwise)
        return operand.half && !op.is_signed ? WORDS(a ^ 0xffff) : WORDS(~a);
    if (!operand.absolute)
        return WORDS(0 - a);
    return operand.negate ? WORDS(select_bits(int32_t(a) < 0, a, 0 - a)) : WORDS(select_bits(int32_t(a) < 0, 0 - a, a));
}

// Null where writing the result does all that is needed.
Kernel narrowing_kernel(const Instruction& instruction) {
    const OpInfo& op = info(instruction.op);
    const bool from_half = instruction.a.half, to_half = instruction.dst.half;
    if (op.is_compare)
        return nullptr;
    // Half arithmetic rounds to nearest, but a conversion on the way out does not.
    if (op.is_float && to_half)
        return half_float_kernel(from_half ? Rounding::Even : Rounding::Zero);
    if (!from_half || to_half)
        return nullptr;
    if (op.is_float)
        return WORDS(as_bits(half_to_float(float_to_half(as_float(a)))));
    return widening_kernel(op.is_signed && !op.is_bitwise ? Widen::Sign : Widen::Zero, false);
}

AluPlan plan_move(const Instruction& move) {
    const Type from = move.source_type;
    if (from == move.type && !(from == Type::F16 && move.a.is_const()))
        return {.sources = {plan_source(move.a, Widen::Zero)}, .compute = {copy_kernel()}};
    return {.sources = {plan_source(move.a, widen_for(from))}, .compute = conversion(from, move.type, move.rounding)};
}

} // namespace

Kernel widening_kernel(Widen widen, bool high) {
    switch (widen) {
    case Widen::Zero: return high ? WORDS(a >> 16) : WORDS(a & 0xffff);
    case Widen::Sign: return high ? WORDS(int32_t(a) >> 16) : WORDS(int32_t(a << 16) >> 16);
    default: return high ? WORDS(as_bits(half_to_float(a >> 16))) : WORDS(as_bits(half_to_float(a)));
    }
}

Kernel half_float_kernel(Rounding rounding) {
    switch (rounding) {
    case Rounding::Zero: return kernel_for(ToHalf<Rounding::Zero>{});
    case Rounding::Even: return kernel_for(ToHalf<Rounding::Even>{});
    case Rounding::Up: return kernel_for(ToHalf<Rounding::Up>{});
    default: return kernel_for(ToHalf<Rounding::Down>{});
    }
}

AluPlan plan_of(const Instruction& instruction) {
    if (instruction.op == Op::Mov)
        return plan_move(instruction);
    const OpInfo& op = info(instruction.op);
    const Widen widen = op.is_float ? Widen::Float : op.is_signed ? Widen::Sign : Widen::Zero;
    AluPlan plan;
    const std::array sources = {&instruction.a, &instruction.b, &instruction.c};
    for (unsigned i = 0; i < sources.size(); ++i)
        plan.sources[i] = {plan_source(*sources[i], widen).widen, modifier_kernel(op, *sources[i])};

    unsigned length = 0;
    const auto append = [&](Kernel kernel) {
        plan.compute[length] = kernel;
        length += kernel != nullptr ? 1 : 0;
    };
    append(operation_of(instruction));
    if (length == 0 || (instruction.sat && op.is_compare))
        return {};
    if (instruction.sat && op.is_float)
        append(FLOATS(choose(a > 0, choose(a < 1, a, 1), 0)));
    append(narrowing_kernel(instruction));
    return plan;
}

#undef FLOATS
#undef WORDS

} // namespace tepui::adreno

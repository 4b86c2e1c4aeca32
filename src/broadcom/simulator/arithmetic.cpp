// The ALUs' operations on registers. Each is written as a function of one lane, which a template turns into a loop over
// all 16 that the host's compiler can vectorise.
#include "broadcom/simulator/arithmetic.h"

#include <bit>
#include <cmath>
#include <functional>

#include "runtime/format.h"
#include "runtime/special_functions.h"
#include "util/half.h"

namespace tepui::qpu {
namespace {

using Word = uint32_t;

// Which lanes of a result are undefined. Compiled code relies on x & 0, x | ~0, x ^ x and x - x being defined whatever
// x is.
enum class Spoiling : uint8_t { Either, FirstOnly, UnlessZero, UnlessAllOnes, UnlessSameRegister };

template <Spoiling spoiling>
LaneMask undefined_lanes(const Value& a, const Value& b) {
    const LaneMask either = a.undefined | b.undefined;
    if constexpr (spoiling == Spoiling::UnlessZero || spoiling == Spoiling::UnlessAllOnes) {
        const auto decides = [](const Value& value) {
            const Word decisive = spoiling == Spoiling::UnlessZero ? 0 : ~Word{0};
            return lanes_where([&](unsigned lane) { return value.lanes[lane] == decisive; }) & ~value.undefined;
        };
        return either & ~decides(a) & ~decides(b);
    }
    if (spoiling == Spoiling::FirstOnly)
        return a.undefined;
    return spoiling == Spoiling::UnlessSameRegister && &a == &b ? 0 : either;
}

template <typename Function, Spoiling spoiling = Spoiling::Either>
void compute_lanes(const Value& a, const Value& b, Value& result) {
    if (a.undefined | b.undefined) [[unlikely]] {
        result.origin = a.undefined ? a.origin : b.origin;
        result.undefined = undefined_lanes<spoiling>(a, b);
    } else {
        result.undefined = 0;
    }
    set_lanes(result.lanes, [&](unsigned lane) { return Function{}(a.lanes[lane], b.lanes[lane]); });
}

template <typename Function, Spoiling spoiling>
const Step* lanewise_step(Registers& registers, const Step* step) {
    compute_lanes<Function, spoiling>(registers.slots[step->a], registers.slots[step->b], registers.slots[step->dest]);
    return step + 1;
}

template <Spoiling spoiling = Spoiling::Either, typename Function>
HandlerVersions on_words(Function) {
    return versions_of<lanewise_step<Function, spoiling>>;
}

// Hosts differ in which NaN an operation gives, so there is only one here.
Word word_of(float value) {
    return select_bits(value != value, runtime::float_nan, as_bits(value));
}
Word word_of(Word value) {
    return value;
}

template <typename Function>
struct OnFloats {
    Word operator()(Word a, Word b) const { return word_of(Function{}(as_float(a), as_float(b))); }
};

template <typename Function>
HandlerVersions on_floats(Function) {
    return on_words(OnFloats<Function>{});
}

float low_half(Word word) {
    return half_to_float(uint16_t(word));
}
float high_half(Word word) {
    return half_to_float(uint16_t(word >> 16));
}
Word pack_halves(float low, float high) {
    return float_to_half(low) | Word(float_to_half(high)) << 16;
}

// A NaN loses against a number, and -0 is below +0, so that the order of the sources does not matter.
float lesser(float a, float b) {
    return as_float(select_bits(a < b, as_bits(a), select_bits(b != b, as_bits(a), as_bits(b))) |
                    select_bits(a == b, as_bits(a), 0));
}
float greater(float a, float b) {
    return -lesser(-a, -b);
}
float clamped(float value, float lowest, float highest) {
    return lesser(greater(value, lowest), highest);
}
float zero_unless(bool condition, float value) {
    return as_float(select_bits(condition, as_bits(value), 0));
}

// Conversions to integers saturate, and give 0 for a NaN.
Word to_signed(float value) {
    const auto in_range = Word(int32_t(zero_unless(std::abs(value) < 0x1p31F, value)));
    return select_bits(value >= 0x1p31F, INT32_MAX, select_bits(value <= -0x1p31F, 1U << 31, in_range));
}
Word to_unsigned(float value) {
    const Word high = select_bits(value >= 0x1p31F, to_signed(value - 0x1p31F) | 1U << 31, 0);
    return select_bits(high != 0, high, to_signed(zero_unless(value > 0, value)));
}
Word to_unorm(float value, float scale) {
    return Word(int32_t(std::nearbyint(clamped(value, 0, 1) * scale)));
}
Word to_snorm(float value, Word mask) {
    return Word(int32_t(std::nearbyint(clamped(zero_unless(value == value, value), -1, 1) * float(mask >> 1)))) & mask;
}

Word pack_11_11_10(Word red_green, Word blue) {
    Word packed = 0;
    runtime::Format{runtime::Layout::RG11B10, runtime::Numeric::Float}.encode(
        {as_bits(low_half(red_green)), as_bits(high_half(red_green)), as_bits(low_half(blue)), 0},
        reinterpret_cast<uint8_t*>(&packed));
    return packed;
}

// The unit is only known to be right for half a turn either way, so elsewhere the result is undefined.
const Step* sine_step(Registers& registers, const Step* step) {
    const Value& turns = registers.slots[step->a];
    const LaneMask beyond =
        lanes_where([&](unsigned lane) { return std::abs(as_float(turns.lanes[lane])) > 0.5F; }) & ~turns.undefined;
    const auto sine = [](float a, float) { return runtime::sfu_sin(a); };
    compute_lanes<OnFloats<decltype(sine)>>(turns, turns, registers.slots[step->dest]);
    registers.slots[step->dest].spoil(beyond, {Origin::UnspecifiedResult});
    return step + 1;
}

// fdx and fdy: the difference across each quad, between lanes that are 1 apart along x and 2 apart along y.
template <unsigned distance>
const Step* derivative_step(Registers& registers, const Step* step) {
    const Value high = permuted(registers.slots[step->a], [](unsigned lane) { return lane | distance; });
    const Value low = permuted(registers.slots[step->a], [](unsigned lane) { return lane & ~distance; });
    compute_lanes<OnFloats<std::minus<>>>(high, low, registers.slots[step->dest]);
    registers.forgive_undefined(registers.slots[step->dest]);
    return step + 1;
}

const Step* unspecified_step(Registers& registers, const Step* step) {
    Value& result = registers.slots[step->dest];
    result.fill(0);
    result.spoil(all_lanes, {Origin::UnspecifiedResult});
    return step + 1;
}

Word product_24(Word a, Word b) {
    return (a & 0xffffff) * (b & 0xffffff);
}

// multop leaves in rtop what the 24-bit product lacks of the full one, and umul24 adds that and clears it.
const Step* multop_step(Registers& registers, const Step* step) {
    const auto lacking = [](Word a, Word b) { return a * b - product_24(a, b); };
    compute_lanes<decltype(lacking)>(registers.slots[step->a], registers.slots[step->b], registers.slots[slot::Rtop]);
    registers.rtop_is_set = true;
    return unspecified_step(registers, step);
}

const Step* umul24_step(Registers& registers, const Step* step) {
    Value &result = registers.slots[step->dest], &rtop = registers.slots[slot::Rtop];
    const auto product = [](Word a, Word b) { return product_24(a, b); };
    compute_lanes<decltype(product)>(registers.slots[step->a], registers.slots[step->b], result);
    compute_lanes<std::plus<>>(rtop, result, result);
    rtop.fill(0);
    registers.rtop_is_set = false;
    return step + 1;
}

const Step* conditional_move_step(Registers& registers, const Step* step) {
    const Flag lanes = registers.condition(*step);
    Value& result = registers.slots[step->dest];
    result.merge(registers.slots[step->a], lanes.set);
    result.spoil(lanes.undefined, lanes.origin);
    return step + 1;
}

HandlerVersions integer_handler(Op op) {
    switch (op) {
    case Op::Mov: return on_words([](Word a, Word) { return a; });
    case Op::Add: return on_words([](Word a, Word b) { return a + b; });
    case Op::Sub: return on_words<Spoiling::UnlessSameRegister>([](Word a, Word b) { return a - b; });
    case Op::Neg: return on_words([](Word a, Word) { return -a; });
    case Op::Min: return on_words([](Word a, Word b) { return int32_t(a) < int32_t(b) ? a : b; });
    case Op::Max: return on_words([](Word a, Word b) { return int32_t(a) > int32_t(b) ? a : b; });
    case Op::Umin: return on_words([](Word a, Word b) { return a < b ? a : b; });
    case Op::Umax: return on_words([](Word a, Word b) { return a > b ? a : b; });
    case Op::Shl: return on_words([](Word a, Word b) { return a << (b & 31); });
    case Op::Shr: return on_words([](Word a, Word b) { return a >> (b & 31); });
    case Op::Asr: return on_words([](Word a, Word b) { return Word(int32_t(a) >> (b & 31)); });
    case Op::Ror: return on_words([](Word a, Word b) { return a >> (b & 31) | a << (-b & 31); });
    case Op::And: return on_words<Spoiling::UnlessZero>([](Word a, Word b) { return a & b; });
    case Op::Or: return on_words<Spoiling::UnlessAllOnes>([](Word a, Word b) { return a | b; });
    case Op::Xor: return on_words<Spoiling::UnlessSameRegister>([](Word a, Word b) { return a ^ b; });
    case Op::Not: return on_words([](Word a, Word) { return ~a; });
    case Op::Clz: return on_words([](Word a, Word) { return Word(std::countl_zero(a)); });
    case Op::Smul24:
        return on_words([](Word a, Word b) { return Word(int32_t(a << 8) >> 8) * Word(int32_t(b << 8) >> 8); });
    case Op::Multop: return versions_of<multop_step>;
    case Op::Umul24: return versions_of<umul24_step>;
    case Op::Itof: return on_words([](Word a, Word) { return as_bits(float(int32_t(a))); });
    case Op::Utof: return on_words([](Word a, Word) { return as_bits(float(a)); });
    case Op::Barrierid: return versions_of<unspecified_step>;
    default: return {};
    }
}

HandlerVersions float_handler(Op op) {
    switch (op) {
    case Op::Fmov: return integer_handler(Op::Mov);
    case Op::Fadd:
    case Op::Faddnf: return on_floats([](float a, float b) { return a + b; });
    case Op::Fsub: return on_floats([](float a, float b) { return a - b; });
    case Op::Fmul: return on_floats([](float a, float b) { return a * b; });
    case Op::Fmin: return on_floats([](float a, float b) { return lesser(a, b); });
    case Op::Fmax: return on_floats([](float a, float b) { return greater(a, b); });
    case Op::Fcmp: return versions_of<unspecified_step>;
    case Op::Fround: return on_floats([](float a, float) { return std::nearbyint(a); });
    case Op::Ftrunc: return on_floats([](float a, float) { return std::trunc(a); });
    case Op::Ffloor: return on_floats([](float a, float) { return std::floor(a); });
    case Op::Fceil: return on_floats([](float a, float) { return std::ceil(a); });
    case Op::Ftoin: return on_floats([](float a, float) { return to_signed(std::nearbyint(a)); });
    case Op::Ftoiz: return on_floats([](float a, float) { return to_signed(a); });
    case Op::Ftouz: return on_floats([](float a, float) { return to_unsigned(a); });
    // Alpha to coverage: that share of the four samples.
    case Op::Ftoc: return on_floats([](float a, float) { return (1U << to_unorm(a, 4)) - 1; });
    case Op::Fdx: return versions_of<derivative_step<1>>;
    case Op::Fdy: return versions_of<derivative_step<2>>;
    case Op::Recip: return on_floats([](float a, float) { return 1 / a; });
    case Op::Rsqrt: return on_floats([](float a, float) { return float(1 / std::sqrt(double(a))); });
    case Op::Exp: return on_floats([](float a, float) { return runtime::sfu_exp2(a); });
    case Op::Log: return on_floats([](float a, float) { return runtime::sfu_log2(a); });
    case Op::Sin: return versions_of<sine_step>;
    default: return {};
    }
}

HandlerVersions packing_handler(Op op) {
    switch (op) {
    case Op::Vfpack: return on_floats([](float a, float b) { return pack_halves(a, b); });
    case Op::Vpack: return on_words([](Word a, Word b) { return (a & 0xffff) | b << 16; });
    case Op::V8pack:
        return on_words(
            [](Word a, Word b) { return (a & 0xff) | (a >> 8 & 0xff00) | (b & 0xff) << 16 | (b << 8 & 0xff000000); });
    case Op::V10pack:
        return on_words(
            [](Word a, Word b) { return (a & 0x3ff) | (a >> 6 & 0xffc00) | (b & 0x3ff) << 20 | b >> 16 << 30; });
    case Op::V11fpack: return on_words([](Word a, Word b) { return pack_11_11_10(a, b); });
    case Op::Ftounorm16: return on_floats([](float a, float) { return to_unorm(a, 0xffff); });
    case Op::Ftosnorm16: return on_floats([](float a, float) { return to_snorm(a, 0xffff); });
    case Op::Vftounorm8:
        return on_words([](Word a, Word) { return to_unorm(low_half(a), 255) | to_unorm(high_half(a), 255) << 16; });
    case Op::Vftosnorm8:
        return on_words([](Word a, Word) { return to_snorm(low_half(a), 255) | to_snorm(high_half(a), 255) << 16; });
    case Op::Vftounorm10lo:
        return on_words([](Word a, Word) { return to_unorm(low_half(a), 1023) | to_unorm(high_half(a), 1023) << 16; });
    case Op::Vftounorm10hi:
        return on_words([](Word a, Word) { return to_unorm(low_half(a), 1023) | to_unorm(high_half(a), 3) << 16; });
    default: return {};
    }
}

} // namespace

HandlerVersions arithmetic_handler(Op op) {
    for (const auto find : {integer_handler, float_handler, packing_handler})
        if (const HandlerVersions handler = find(op))
            return handler;
    return {};
}

HandlerVersions unpack_handler(Unpack unpack) {
    switch (unpack) {
    case Unpack::None: break;
    case Unpack::Abs: return on_words([](Word a, Word) { return a & 0x7fffffff; });
    case Unpack::L: return on_words([](Word a, Word) { return as_bits(low_half(a)); });
    case Unpack::H: return on_words([](Word a, Word) { return as_bits(high_half(a)); });
    case Unpack::Sat: return on_floats([](float a, float) { return clamped(a, 0, 1); });
    case Unpack::Nsat: return on_floats([](float a, float) { return clamped(a, -1, 1); });
    case Unpack::Max0: return on_floats([](float a, float) { return greater(a, 0); });
    case Unpack::Ff: return on_floats([](float a, float) { return pack_halves(a, a); });
    case Unpack::Ll: return on_words([](Word a, Word) { return (a & 0xffff) * 0x10001; });
    case Unpack::Hh: return on_words([](Word a, Word) { return (a >> 16) * 0x10001; });
    case Unpack::Swp: return on_words([](Word a, Word) { return std::rotr(a, 16); });
    case Unpack::Ul: return on_words([](Word a, Word) { return a & 0xffff; });
    case Unpack::Uh: return on_words([](Word a, Word) { return a >> 16; });
    case Unpack::Il: return on_words([](Word a, Word) { return Word(int32_t(a << 16) >> 16); });
    case Unpack::Ih: return on_words([](Word a, Word) { return Word(int32_t(a) >> 16); });
    }
    return integer_handler(Op::Mov);
}

HandlerVersions pack_handler(Pack pack) {
    const auto low = [](Word a, Word old) { return float_to_half(as_float(a)) | (old & 0xffff0000); };
    const auto high = [](Word a, Word old) { return Word(float_to_half(as_float(a))) << 16 | (old & 0xffff); };
    return pack == Pack::H ? on_words<Spoiling::FirstOnly>(high) : on_words<Spoiling::FirstOnly>(low);
}

HandlerVersions conditional_move_handler() {
    return versions_of<conditional_move_step>;
}

} // namespace tepui::qpu

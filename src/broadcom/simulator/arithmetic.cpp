// The stateless operations. Each is written as a function of one lane, which a template turns into a loop over all 16
// that the host's compiler can vectorise.
#include "broadcom/simulator/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "util/bits.h"
#include "util/half.h"

namespace tepui::qpu {
namespace {

using Word = uint32_t;

template <typename Function>
void each_lane(Lanes& __restrict out, const Lanes& __restrict a, const Lanes& __restrict b) {
    for (unsigned lane = 0; lane < lane_count; ++lane)
        out[lane] = Function{}(a[lane], b[lane]);
}

Word word_of(float value) {
    return as_bits(value);
}
Word word_of(Word value) {
    return value;
}

template <typename Function>
Kernel on_words(Function) {
    return each_lane<Function>;
}

template <typename Function>
Kernel on_floats(Function) {
    return on_words([](Word a, Word b) { return word_of(Function{}(as_float(a), as_float(b))); });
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
    return a < b || b != b ? a : a == b ? as_float(as_bits(a) | as_bits(b)) : b;
}
float greater(float a, float b) {
    return -lesser(-a, -b);
}
float clamped(float value, float lowest, float highest) {
    return lesser(greater(value, lowest), highest);
}

// Conversions to integers saturate, and give 0 for a NaN.
Word to_signed(float value) {
    return value != value ? 0 : value >= 0x1p31F ? INT32_MAX : Word(int32_t(std::max(value, -0x1p31F)));
}
Word to_unsigned(float value) {
    return value >= 0x1p32F ? UINT32_MAX : value > 0 ? Word(value) : 0;
}
Word to_unorm(float value, float scale) {
    return Word(std::nearbyint(clamped(value, 0, 1) * scale));
}
Word to_snorm(float value, Word mask) {
    return value != value ? 0 : to_signed(std::nearbyint(clamped(value, -1, 1) * float(mask >> 1))) & mask;
}

Kernel integer_kernel(Op op) {
    switch (op) {
    case Op::Mov: return on_words([](Word a, Word) { return a; });
    case Op::Add: return on_words([](Word a, Word b) { return a + b; });
    case Op::Sub: return on_words([](Word a, Word b) { return a - b; });
    case Op::Neg: return on_words([](Word a, Word) { return -a; });
    case Op::Min: return on_words([](Word a, Word b) { return int32_t(a) < int32_t(b) ? a : b; });
    case Op::Max: return on_words([](Word a, Word b) { return int32_t(a) > int32_t(b) ? a : b; });
    case Op::Umin: return on_words([](Word a, Word b) { return a < b ? a : b; });
    case Op::Umax: return on_words([](Word a, Word b) { return a > b ? a : b; });
    case Op::Shl: return on_words([](Word a, Word b) { return a << (b & 31); });
    case Op::Shr: return on_words([](Word a, Word b) { return a >> (b & 31); });
    case Op::Asr: return on_words([](Word a, Word b) { return Word(int32_t(a) >> (b & 31)); });
    case Op::Ror: return on_words([](Word a, Word b) { return std::rotr(a, int(b & 31)); });
    case Op::And: return on_words([](Word a, Word b) { return a & b; });
    case Op::Or: return on_words([](Word a, Word b) { return a | b; });
    case Op::Xor: return on_words([](Word a, Word b) { return a ^ b; });
    case Op::Not: return on_words([](Word a, Word) { return ~a; });
    case Op::Clz: return on_words([](Word a, Word) { return Word(std::countl_zero(a)); });
    case Op::Smul24: return on_words([](Word a, Word b) { return Word(sign_extend(a, 24) * sign_extend(b, 24)); });
    case Op::Itof: return on_words([](Word a, Word) { return as_bits(float(int32_t(a))); });
    case Op::Utof: return on_words([](Word a, Word) { return as_bits(float(a)); });
    default: return nullptr;
    }
}

Kernel float_kernel(Op op) {
    switch (op) {
    case Op::Fmov: return integer_kernel(Op::Mov);
    case Op::Fadd:
    case Op::Faddnf: return on_floats([](float a, float b) { return a + b; });
    case Op::Fsub: return on_floats([](float a, float b) { return a - b; });
    case Op::Fmul: return on_floats([](float a, float b) { return a * b; });
    case Op::Fmin: return on_floats([](float a, float b) { return lesser(a, b); });
    case Op::Fmax: return on_floats([](float a, float b) { return greater(a, b); });
    case Op::Fround: return on_floats([](float a, float) { return std::nearbyint(a); });
    case Op::Ftrunc: return on_floats([](float a, float) { return std::trunc(a); });
    case Op::Ffloor: return on_floats([](float a, float) { return std::floor(a); });
    case Op::Fceil: return on_floats([](float a, float) { return std::ceil(a); });
    case Op::Ftoin: return on_floats([](float a, float) { return to_signed(std::nearbyint(a)); });
    case Op::Ftoiz: return on_floats([](float a, float) { return to_signed(a); });
    case Op::Ftouz: return on_floats([](float a, float) { return to_unsigned(a); });
    case Op::Recip: return on_floats([](float a, float) { return 1 / a; });
    case Op::Rsqrt: return on_floats([](float a, float) { return float(1 / std::sqrt(double(a))); });
    // The ALUs keep denormals, but this unit gives none: Raspberry Pis pass piglit's test of that.
    case Op::Exp: return on_floats([](float a, float) { return a < -126 ? 0.0F : std::exp2(a); });
    case Op::Log: return on_floats([](float a, float) { return std::log2(a); });
    default: return nullptr;
    }
}

Kernel packing_kernel(Op op) {
    switch (op) {
    case Op::Vfpack: return on_floats([](float a, float b) { return pack_halves(a, b); });
    case Op::Vpack: return on_words([](Word a, Word b) { return (a & 0xffff) | b << 16; });
    case Op::V8pack:
        return on_words(
            [](Word a, Word b) { return (a & 0xff) | (a >> 8 & 0xff00) | (b & 0xff) << 16 | (b << 8 & 0xff000000); });
    case Op::V10pack:
        return on_words(
            [](Word a, Word b) { return (a & 0x3ff) | (a >> 6 & 0xffc00) | (b & 0x3ff) << 20 | b >> 16 << 30; });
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
    default: return nullptr;
    }
}

Kernel unpack_kernel(Unpack unpack) {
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
    case Unpack::Il: return on_words([](Word a, Word) { return Word(sign_extend(a, 16)); });
    case Unpack::Ih: return on_words([](Word a, Word) { return Word(int32_t(a) >> 16); });
    }
    return integer_kernel(Op::Mov);
}

// Flags test the result of these as a float, so that -0 is zero and is not negative.
bool gives_float(Op op) {
    switch (op) {
    case Op::Fmov:
    case Op::Fadd:
    case Op::Fsub:
    case Op::Fmul:
    case Op::Fmin:
    case Op::Fmax:
    case Op::Fround:
    case Op::Ftrunc:
    case Op::Ffloor:
    case Op::Fceil:
    case Op::Fdx:
    case Op::Fdy: return true;
    default: return false;
    }
}

// After fcmp, zero means a == b, negative means a < b, and carry means a <= b. All are clear for a NaN.
Flag compare_floats(FlagTest test, const Value& a, const Value& b) {
    const auto less = [&](unsigned lane) { return as_float(a.lanes[lane]) < as_float(b.lanes[lane]); };
    const auto equal = [&](unsigned lane) { return as_float(a.lanes[lane]) == as_float(b.lanes[lane]); };
    const LaneMask set =
        (test != FlagTest::Zero ? lanes_where(less) : 0) | (test != FlagTest::Negative ? lanes_where(equal) : 0);
    return {set, LaneMask(a.undefined | b.undefined), a.undefined ? a.origin : b.origin};
}

} // namespace

Kernel find_kernel(Op op) {
    for (const auto find : {integer_kernel, float_kernel, packing_kernel})
        if (const Kernel kernel = find(op))
            return kernel;
    return nullptr;
}

void apply_unpack(Unpack unpack, const Value& in, Value& out) {
    unpack_kernel(unpack)(out.lanes, in.lanes, in.lanes);
    out.undefined = in.undefined;
    out.origin = in.origin;
}

void apply_pack(Pack pack, const Value& old, Value& result) {
    const unsigned shift = pack == Pack::H ? 16 : 0;
    for (unsigned lane = 0; lane < lane_count; ++lane)
        result.lanes[lane] =
            Word(float_to_half(as_float(result.lanes[lane]))) << shift | (old.lanes[lane] & ~(0xffffU << shift));
}

// Compiled code relies on x & 0, x | ~0, x ^ x and x - x being defined whatever x is.
LaneMask undefined_lanes(Op op, const Value& a, const Value& b) {
    const LaneMask undefined = a.undefined | b.undefined;
    if (op != Op::And && op != Op::Or)
        return &a == &b && (op == Op::Xor || op == Op::Sub) ? 0 : undefined;
    const Word decisive = op == Op::And ? 0 : ~Word{0};
    const auto decides = [decisive](const Value& value) {
        return lanes_where([&](unsigned lane) { return value.lanes[lane] == decisive; }) & ~value.undefined;
    };
    return undefined & ~decides(a) & ~decides(b);
}

Flag test_flag(Op op, FlagTest test, const Value& a, const Value& b, const Value& result) {
    if (op == Op::Fcmp)
        return compare_floats(test, a, b);
    const Lanes &x = a.lanes, &y = b.lanes, &r = result.lanes;
    Flag flag{0, result.undefined, result.origin};
    const Word magnitude = gives_float(op) ? 0x7fffffff : ~Word{0};
    if (test == FlagTest::Zero && op != Op::Faddnf)
        flag.set = lanes_where([&](unsigned lane) { return (r[lane] & magnitude) == 0; });
    else if (test == FlagTest::Negative && gives_float(op))
        flag.set = lanes_where([&](unsigned lane) { return as_float(r[lane]) < 0; });
    else if (test == FlagTest::Negative && op != Op::Faddnf)
        flag.set = lanes_where([&](unsigned lane) { return int32_t(r[lane]) < 0; });
    // The carry is known for only three operations. After min it is a signed comparison.
    else if (op == Op::Add)
        flag.set = lanes_where([&](unsigned lane) { return r[lane] < x[lane]; });
    else if (op == Op::Sub)
        flag.set = lanes_where([&](unsigned lane) { return x[lane] < y[lane]; });
    else if (op == Op::Min)
        flag.set = lanes_where([&](unsigned lane) { return int32_t(x[lane]) > int32_t(y[lane]); });
    else
        flag = {0, all_lanes, {Origin::UnspecifiedResult}};
    return flag;
}

} // namespace tepui::qpu

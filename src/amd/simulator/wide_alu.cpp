// The vector instructions with operands of more than 32 bits: doubles, and 64-bit shifts, products and comparisons.
#include <algorithm>
#include <cmath>
#include <limits>

#include "amd/simulator/vector_instr.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

using Wide = uint64_t;
using WideLanes = std::array<Wide, 64>;
constexpr Wide wide_sign = Wide{1} << 63;

double real(Wide bits) {
    return std::bit_cast<double>(bits);
}
Wide bits_of(double value) {
    return std::bit_cast<Wide>(value);
}
Wide flush_double(Wide bits) {
    return (bits << 1) >> 53 == 0 ? bits & wide_sign : bits;
}

// A 32-bit source is extended with zeros.
void read_wide(VectorInstr& v, unsigned index, WideLanes& out) {
    const Step& step = v.step;
    const Type type = step.op->types[Src0 + index];
    if (step.sizes[Src0 + index] == 1) {
        const Lanes& words = v.source(index);
        const uint32_t flushed = type == Type::F32 ? flushed_bits(v.wave.float_mode(), type, FloatMode::KeepInputs) : 0;
        for (size_t i = 0; i < v.count; ++i)
            out[i] = flush_float(words[i], flushed);
    } else if (is_vgpr(step.sources[index])) {
        const Lanes &low = v.raw(index, v.lanes), &high = v.raw(index, v.lanes, 1);
        for (size_t i = 0; i < v.count; ++i)
            out[i] = low[i] | Wide{high[i]} << 32;
    } else {
        std::fill_n(out.begin(), v.count, v.scalar(index));
    }
    if (type != Type::F64)
        return;
    const Wide kept = (step.instr.abs >> index & 1) != 0 ? ~wide_sign : ~Wide{0};
    const Wide flipped = (step.instr.neg >> index & 1) != 0 ? wide_sign : 0;
    const bool classifies = step.op->encoding == Encoding::Vopc && step.op->condition == 0;
    const bool flushes = (v.wave.float_mode().denormals(type) & FloatMode::KeepInputs) == 0 && !classifies;
    for (size_t i = 0; i < v.count; ++i)
        out[i] = ((flushes ? flush_double(out[i]) : out[i]) & kept) ^ flipped;
}

struct WideSources {
    explicit WideSources(VectorInstr& v) {
        read_wide(v, 0, a);
        if (v.step.source_count > 1)
            read_wide(v, 1, b);
        if (v.step.source_count > 2)
            read_wide(v, 2, c);
    }

    WideLanes a, b, c;
};

void write_wide(VectorInstr& v, const WideLanes& values, LaneMask undefined_low, LaneMask undefined_high) {
    fill_lanes(v.result, v.count, [&](size_t i) { return uint32_t(values[i]); });
    v.store(v.step.instr.reg[Dst], v.result, undefined_low);
    fill_lanes(v.result, v.count, [&](size_t i) { return uint32_t(values[i] >> 32); });
    v.store(v.step.instr.reg[Dst] + 1, v.result, undefined_high);
}

void run_wide_shift(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    WideSources in(v);
    const Op op = step.instr.op;
    for (size_t i = 0; i < v.count; ++i) {
        const Wide count = in.a[i] & 63, signs = op == Op::v_ashrrev_i64 ? -(in.b[i] >> 63) : 0;
        in.b[i] = op == Op::v_lshlrev_b64 ? in.b[i] << count : ((in.b[i] ^ signs) >> count) ^ signs;
    }
    // A shift by 0 moves two registers, each as defined as it was.
    if (const Reg moved = step.instr.reg[Src1]; step.instr.reg[Src0] == zero && is_vgpr(moved))
        return write_wide(v, in.b, wave.undefined_lanes(moved), wave.undefined_lanes(moved + 1));
    write_wide(v, in.b, v.undefined, v.undefined);
}

// The second result is bit 64 of the exact sum.
void run_wide_product(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    WideSources in(v);
    const bool is_signed = step.instr.op == Op::v_mad_i64_i32;
    LaneMask carries = 0;
    for (size_t i = 0; i < v.count; ++i) {
        const Wide product = is_signed ? Wide(int64_t{int32_t(in.a[i])} * int32_t(in.b[i])) : in.a[i] * in.b[i];
        const Wide sum = product + in.c[i];
        carries |= (Wide{sum < product} ^ (is_signed ? (product ^ in.c[i]) >> 63 : 0)) << i;
        in.c[i] = sum;
    }
    write_wide(v, in.c, v.undefined, v.undefined);
    v.write_mask(step.instr.reg[Sdst], carries);
}

void run_wide_comparison(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    const WideSources in(v);
    const Type type = step.op->types[Src0];
    const auto outcome = [](auto x, auto y) { return x < y ? 1 : x == y ? 2 : x > y ? 4 : 8; };
    v.write_comparison(lanes_where(v.count, [&](size_t i) {
        if (step.op->condition == 0)
            return (in.b[i] >> float_class(in.a[i], 11, 52) & 1) != 0;
        const Wide bias = type == Type::I64 ? wide_sign : 0;
        const int found =
            type == Type::F64 ? outcome(real(in.a[i]), real(in.b[i])) : outcome(in.a[i] ^ bias, in.b[i] ^ bias);
        return (step.op->condition & found) != 0;
    }));
}

// Each of the four results compares the reference with the bytes that start one further on.
void run_byte_search(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    WideLanes bytes, reference;
    read_wide(v, 0, bytes);
    read_wide(v, 1, reference);
    std::array<Lanes, 4> sums;
    for (unsigned dword = 0; dword < 4; ++dword) {
        const Lanes& before = v.raw(2, v.lanes, is_vgpr(step.sources[2]) ? dword : 0);
        fill_lanes(sums[dword], v.count, [&](size_t i) {
            return byte_differences(uint32_t(bytes[i] >> 8 * dword), uint32_t(reference[i]), true) + before[i];
        });
    }
    for (unsigned dword = 0; dword < 4; ++dword)
        v.store(step.instr.reg[Dst] + dword, sums[dword], v.undefined);
}

// A number beats a NaN, and -0 is less than +0.
double lesser_double(double a, double b) {
    return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
}

template <typename T>
Wide truncate_double(double value) {
    using Limits = std::numeric_limits<T>;
    return uint32_t(std::isnan(value) ? 0 : T(std::clamp<double>(value, Limits::min(), Limits::max())));
}

// Leaves the results in `in.a`. It stays out of line, so that none of it can move out of a RoundingScope.
[[gnu::noinline]] void compute_doubles(Op op, WideSources& in, LaneMask lanes) {
    const auto each = [&](auto function) { for_each_bit(lanes, [&](unsigned i) { in.a[i] = function(i); }); };
    const auto unary = [&](double (*function)(double)) {
        each([&](unsigned i) { return bits_of(function(real(in.a[i]))); });
    };
    const auto binary = [&](double (*function)(double, double)) {
        each([&](unsigned i) { return bits_of(function(real(in.a[i]), real(in.b[i]))); });
    };
    int exponent = 0;
    switch (op) {
    case Op::v_add_f64: return binary([](double a, double b) { return a + b; });
    case Op::v_mul_f64: return binary([](double a, double b) { return a * b; });
    case Op::v_min_f64: return binary(lesser_double);
    case Op::v_max_f64: return binary([](double a, double b) { return -lesser_double(-a, -b); });
    case Op::v_fma_f64:
        return each([&](unsigned i) { return bits_of(std::fma(real(in.a[i]), real(in.b[i]), real(in.c[i]))); });
    case Op::v_ldexp_f64: return each([&](unsigned i) { return bits_of(std::ldexp(real(in.a[i]), int32_t(in.b[i]))); });
    case Op::v_trunc_f64: return unary([](double a) { return std::trunc(a); });
    case Op::v_ceil_f64: return unary([](double a) { return std::ceil(a); });
    case Op::v_floor_f64: return unary([](double a) { return std::floor(a); });
    case Op::v_rndne_f64: return unary([](double a) { return std::nearbyint(a); });
    case Op::v_fract_f64: return unary([](double a) { return std::min(a - std::floor(a), 0x1.fffffffffffffp-1); });
    case Op::v_rcp_f64: return unary([](double a) { return 1 / a; });
    case Op::v_rsq_f64: return unary([](double a) { return 1 / std::sqrt(a); });
    case Op::v_sqrt_f64: return unary([](double a) { return std::sqrt(a); });
    case Op::v_frexp_mant_f64: return each([&](unsigned i) { return bits_of(std::frexp(real(in.a[i]), &exponent)); });
    case Op::v_frexp_exp_i32_f64:
        return each([&](unsigned i) {
            const double a = real(in.a[i]);
            return uint32_t(std::isfinite(a) && a != 0 ? std::ilogb(a) + 1 : 0);
        });
    case Op::v_cvt_i32_f64: return each([&](unsigned i) { return truncate_double<int32_t>(real(in.a[i])); });
    case Op::v_cvt_u32_f64: return each([&](unsigned i) { return truncate_double<uint32_t>(real(in.a[i])); });
    case Op::v_cvt_f32_f64: return each([&](unsigned i) { return as_bits(float(real(in.a[i]))); });
    case Op::v_cvt_f64_f32: return each([&](unsigned i) { return bits_of(as_float(uint32_t(in.a[i]))); });
    case Op::v_cvt_f64_i32: return each([&](unsigned i) { return bits_of(int32_t(in.a[i])); });
    case Op::v_cvt_f64_u32: return each([&](unsigned i) { return bits_of(uint32_t(in.a[i])); });
    default: fail_check("every opcode on doubles is simulated", __func__);
    }
}

Wide finish_double(Wide bits, const Instr& instr, bool flushes) {
    // Scaling does nothing where denormal results are kept, and never gives -0.
    if (flushes && instr.omod != 0)
        bits = bits_of(real(flush_double(bits_of(real(bits) * (instr.omod == 3 ? 0.5 : 2.0 * instr.omod)))) + 0.0);
    if (instr.clamp)
        bits = bits_of(real(bits) > 0 ? std::min(real(bits), 1.0) : 0.0);
    return flushes ? flush_double(bits) : bits;
}

void run_doubles(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    WideSources in(v);
    const FloatMode mode = wave.float_mode();
    {
        const RoundingScope rounding(mode, step);
        compute_doubles(step.instr.op, in, v.lanes);
    }
    const Type type = step.op->types[Dst];
    if (type != Type::F64) {
        const uint32_t flushed = type == Type::F32 ? flushed_bits(mode, type, FloatMode::KeepResults) : 0;
        fill_lanes(v.result, v.count, [&](size_t i) { return flush_float(uint32_t(in.a[i]), flushed); });
        return v.write_result();
    }
    const bool flushes = (mode.denormals(type) & FloatMode::KeepResults) == 0;
    for_each_bit(v.lanes, [&](unsigned i) { in.a[i] = finish_double(in.a[i], step.instr, flushes); });
    write_wide(v, in.a, v.undefined, v.undefined);
}

} // namespace

Handler find_wide_handler(const Step& step) {
    const OpInfo& op = *step.op;
    if (op.encoding == Encoding::Vopc)
        return is_64_bit(op.types[Src0]) ? run_wide_comparison : nullptr;
    if (op.unit == Unit::DoubleValu)
        return run_doubles;
    if (step.sizes[Dst] < 2)
        return nullptr;
    if (step.instr.clamp)
        fail(ErrorKind::Fault, "the simulator does not model clamp on this opcode");
    if (step.instr.op == Op::v_mqsad_u32_u8)
        return run_byte_search;
    return step.sizes[Sdst] != 0 ? handler_for_host<run_wide_product>() : handler_for_host<run_wide_shift>();
}

} // namespace tepui::rdna

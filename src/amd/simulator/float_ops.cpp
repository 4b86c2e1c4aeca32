// The kernels that take or give floats. Each is written as a function of one lane, with selects in place of branches
// where it is common enough to be worth vectorising.
#include <algorithm>
#include <cmath>

#include "amd/simulator/halves.h"
#include "amd/simulator/vector_ops.h"
#include "runtime/special_functions.h"
#include "util/half.h"

namespace tepui::rdna {
namespace {

using F = float;
using Word = uint32_t;

// What a kernel's sources are. The special functions know no denormals, whatever the mode says.
enum class Takes : uint8_t { Floats, NormalFloats, Words };

// Sources and results that are floats lose their denormals as the mode says.
template <typename Function, Takes takes>
void map_floats(const KernelCall& call) {
    const FloatMode mode = takes == Takes::NormalFloats ? FloatMode{0} : call.mode;
    const Word in = flushed_bits(mode, Type::F32, FloatMode::KeepInputs);
    const Word out = flushed_bits(mode, Type::F32, FloatMode::KeepResults);
    const Word *a = call.in[0]->data(), *b = call.in[1]->data(), *c = call.in[2]->data();
    fill_lanes(*call.out, call.count, [=](size_t i) {
        const auto source = [=](Word bits) {
            if constexpr (takes == Takes::Words)
                return bits;
            else
                return as_float(flush_float(bits, in));
        };
        const auto result = call_with<Function>(source(a[i]), source(b[i]), source(c[i]));
        if constexpr (std::is_same_v<decltype(result), const F>)
            return flush_float(as_bits(result), out);
        else
            return Word(result);
    });
}

template <Takes takes = Takes::Floats, typename Function>
Kernel on_floats(Function) {
    return kernel_for_host<map_floats<Function, takes>>();
}
// For what is rare, or cannot be vectorised anyway.
template <Takes takes = Takes::Floats, typename Function>
Kernel on_each_float(Function) {
    return map_floats<Function, takes>;
}

F choose(bool condition, F a, F b) {
    return as_float(select_bits(condition, as_bits(a), as_bits(b)));
}

// A number beats a NaN, and -0 is less than +0.
F min_of(F a, F b) {
    return as_float(as_bits(choose((a < b) | (b != b), a, b)) | select_bits(a == b, as_bits(a), 0));
}
F max_of(F a, F b) {
    return -min_of(-a, -b);
}
F median_of(F a, F b, F c) {
    const F low = min_of(a, b);
    return choose((a != a) | (b != b) | (c != c), min_of(low, c), max_of(low, min_of(max_of(a, b), c)));
}

// Zero times anything is +0.
F legacy_factor(F factor, F other) {
    return choose((factor == 0) | (other == 0), 0, factor);
}

// The product of two halves is exact. An inexact sum is rounded to an odd last bit, so that rounding it again to 16
// bits gives what a single rounding would.
F fma_for_halves(F a, F b, F c) {
    const F product = a * b, sum = product + c;
    const F part = sum - product, error = (product - (sum - part)) + (c - part);
    const Word inwards = (as_bits(error) ^ as_bits(sum)) >> 31;
    return as_float(select_bits((error < 0) | (error > 0), (as_bits(sum) - inwards) | 1, as_bits(sum)));
}

F fraction_below(F a, F limit) {
    const F fraction = a - std::floor(a);
    return choose(fraction > limit, limit, fraction);
}

// Conversions to integers saturate, and give 0 for a NaN.
Word to_int(F a) {
    const auto in_range = Word(int32_t(choose(std::fabs(a) < 0x1p31F, a, 0)));
    return select_bits(a >= 0x1p31F, INT32_MAX, select_bits(a <= -0x1p31F, sign_bit, in_range));
}
Word to_uint(F a) {
    const bool high = a >= 0x1p31F;
    return to_int(choose(high, a - 0x1p31F, choose(a > 0, a, 0))) | select_bits(high, sign_bit, 0);
}
Word normalized_16(F a, F lowest, F scale) {
    return uint16_t(std::isnan(a) ? 0 : int32_t(std::nearbyint(double{std::clamp(a, lowest, 1.0F)} * scale)));
}

// The angle is in turns. Twice its distance from a whole turn is a multiple of pi.
F half_turns(F turns) {
    return 2 * (turns - std::nearbyint(turns));
}
F sine(F turns) {
    const F angle = half_turns(turns);
    return runtime::sfu_sin(choose(std::fabs(angle) > 0.5F, std::copysign(1.0F, angle) - angle, angle));
}

// The face's number, its s and t coordinates, and twice the major axis.
std::array<F, 4> cube_face(F x, F y, F z) {
    if (std::fabs(z) >= std::fabs(x) && std::fabs(z) >= std::fabs(y))
        return {z < 0 ? 5.0F : 4.0F, z < 0 ? -x : x, -y, 2 * z};
    if (std::fabs(y) >= std::fabs(x))
        return {y < 0 ? 3.0F : 2.0F, x, y < 0 ? -z : z, 2 * y};
    return {x < 0 ? 1.0F : 0.0F, x < 0 ? z : -z, -y, 2 * x};
}

void scale_by_exponents(const KernelCall& call) {
    const Word in = flushed_bits(call.mode, Type::F32, FloatMode::KeepInputs);
    const Word out = flushed_bits(call.mode, Type::F32, FloatMode::KeepResults);
    fill_lanes(*call.out, call.count, [&](size_t i) {
        const F value = as_float(flush_float((*call.in[0])[i], in));
        // A double holds the product exactly, so that it is rounded once.
        const auto scale =
            std::bit_cast<double>(uint64_t(std::clamp(int32_t((*call.in[1])[i]), -400, 400) + 1023) << 52);
        return flush_float(as_bits(F(value * scale)), out);
    });
}

void pack_toward_zero(const KernelCall& call) {
    const Word out = flushed_bits(call.mode, Type::F16, FloatMode::KeepResults);
    Lanes low, high;
    narrow_floats(low, *call.in[0], call.count, FloatMode::TowardZero);
    narrow_floats(high, *call.in[1], call.count, FloatMode::TowardZero);
    fill_lanes(*call.out, call.count,
               [&](size_t i) { return flush_half(low[i], out) | flush_half(high[i], out) << 16; });
}

// It truncates, as ACO counts on when it converts a float to a byte.
void insert_byte(const KernelCall& call) {
    fill_lanes(*call.out, call.count, [&](size_t i) {
        const Word byte = std::min(to_uint(as_float((*call.in[0])[i])), 255U);
        const unsigned shift = (*call.in[1])[i] % 4 * 8;
        return ((*call.in[2])[i] & ~(0xffU << shift)) | byte << shift;
    });
}

Kernel find_arithmetic(Op op) {
    using enum Op;
    switch (op) {
    case v_add_f32:
    case v_add_f16:
    case v_pk_add_f16: return on_floats([](F a, F b) { return a + b; });
    case v_sub_f32:
    case v_sub_f16: return on_floats([](F a, F b) { return a - b; });
    case v_subrev_f32:
    case v_subrev_f16: return on_floats([](F a, F b) { return b - a; });
    case v_mul_f32:
    case v_mul_f16:
    case v_pk_mul_f16: return on_floats([](F a, F b) { return a * b; });
    case v_mul_legacy_f32: return on_floats([](F a, F b) { return legacy_factor(a, b) * legacy_factor(b, a); });
    case v_fma_legacy_f32:
    case v_fmac_legacy_f32:
        return on_floats([](F a, F b, F c) { return std::fma(legacy_factor(a, b), legacy_factor(b, a), c); });
    case v_fma_f32:
    case v_fmac_f32:
    case v_fmamk_f32:
    case v_fmaak_f32:
    case v_fma_mix_f32:
    case v_fma_mixlo_f16:
    case v_fma_mixhi_f16:
    case v_interp_p1_f32:
    case v_interp_p2_f32:
    case v_interp_p10_f32:
    case v_interp_p2_f32_inreg:
    case v_interp_p10_f16_f32:
    case v_interp_p2_f16_f32:
    case v_interp_p1ll_f16:
    case v_interp_p2_f16: return on_floats([](F a, F b, F c) { return std::fma(a, b, c); });
    case v_fma_f16:
    case v_fmac_f16:
    case v_fmamk_f16:
    case v_fmaak_f16:
    case v_pk_fma_f16:
    case v_pk_fmac_f16:
        return on_floats<Takes::Words>(
            [](Word a, Word b, Word c) { return as_bits(fma_for_halves(as_float(a), as_float(b), as_float(c))); });
    case v_dot2_f32_f16:
    case v_dot2c_f32_f16:
        return on_floats<Takes::Words>([](Word a, Word b, Word c) {
            const F low = half_to_float(a) * half_to_float(b), high = half_to_float(a >> 16) * half_to_float(b >> 16);
            return F(double{low} + high + as_float(c));
        });
    case v_min_f32:
    case v_min_f16:
    case v_pk_min_f16: return on_floats([](F a, F b) { return min_of(a, b); });
    case v_max_f32:
    case v_max_f16:
    case v_pk_max_f16: return on_floats([](F a, F b) { return max_of(a, b); });
    case v_min3_f32:
    case v_min3_f16: return on_floats([](F a, F b, F c) { return min_of(min_of(a, b), c); });
    case v_max3_f32:
    case v_max3_f16: return on_floats([](F a, F b, F c) { return max_of(max_of(a, b), c); });
    case v_maxmin_f32:
    case v_maxmin_f16: return on_floats([](F a, F b, F c) { return min_of(max_of(a, b), c); });
    case v_minmax_f32:
    case v_minmax_f16: return on_floats([](F a, F b, F c) { return max_of(min_of(a, b), c); });
    case v_med3_f32:
    case v_med3_f16: return on_floats([](F a, F b, F c) { return median_of(a, b, c); });
    case v_cubeid_f32: return on_each_float([](F x, F y, F z) { return cube_face(x, y, z)[0]; });
    case v_cubesc_f32: return on_each_float([](F x, F y, F z) { return cube_face(x, y, z)[1]; });
    case v_cubetc_f32: return on_each_float([](F x, F y, F z) { return cube_face(x, y, z)[2]; });
    case v_cubema_f32: return on_each_float([](F x, F y, F z) { return cube_face(x, y, z)[3]; });
    case v_ldexp_f32:
    case v_ldexp_f16: return kernel_for_host<scale_by_exponents>();
    default: return nullptr;
    }
}

Kernel find_function(Op op) {
    using enum Op;
    constexpr Takes normal = Takes::NormalFloats;
    switch (op) {
    case v_fract_f32: return on_floats([](F a) { return fraction_below(a, 0x1.fffffep-1F); });
    case v_fract_f16: return on_each_float([](F a) { return fraction_below(a, 0x1.ffcp-1F); });
    case v_trunc_f32:
    case v_trunc_f16: return on_floats([](F a) { return std::trunc(a); });
    case v_ceil_f32:
    case v_ceil_f16: return on_floats([](F a) { return std::ceil(a); });
    case v_floor_f32:
    case v_floor_f16: return on_floats([](F a) { return std::floor(a); });
    case v_rndne_f32:
    case v_rndne_f16: return on_floats([](F a) { return std::nearbyint(a); });
    case v_exp_f32:
    case v_exp_f16: return on_floats<normal>([](F a) { return as_float(runtime::sfu_exp2(a)); });
    case v_log_f32:
    case v_log_f16: return on_floats<normal>([](F a) { return as_float(runtime::sfu_log2(a)); });
    case v_sqrt_f32:
    case v_sqrt_f16: return on_floats<normal>([](F a) { return std::sqrt(a); });
    case v_rcp_f32:
    case v_rcp_iflag_f32:
    case v_rcp_f16: return on_floats<normal>([](F a) { return 1 / a; });
    case v_rsq_f32:
    case v_rsq_f16: return on_floats<normal>([](F a) { return F(1 / std::sqrt(double{a})); });
    case v_sin_f32:
    case v_sin_f16: return on_floats([](F a) { return choose(a == 0, a, sine(a)); });
    case v_cos_f32:
    case v_cos_f16: return on_floats([](F a) { return runtime::sfu_sin(0.5F - std::fabs(half_turns(a))); });
    case v_frexp_mant_f32:
    case v_frexp_mant_f16:
        return on_each_float([](F a) {
            int exponent = 0;
            return std::frexp(a, &exponent);
        });
    case v_frexp_exp_i32_f32:
    case v_frexp_exp_i16_f16:
        return on_each_float([](F a) { return std::isfinite(a) && a != 0 ? std::ilogb(a) + 1 : 0; });
    default: return nullptr;
    }
}

Kernel find_conversion(Op op) {
    using enum Op;
    constexpr Takes words = Takes::Words;
    switch (op) {
    case v_cvt_f16_f32:
    case v_cvt_f32_f16: return on_floats([](F a) { return a; });
    case v_cvt_f32_i32:
    case v_cvt_f16_i16:
    case v_cvt_f16_u16: return on_floats<words>([](Word a) { return as_bits(F(int32_t(a))); });
    // Both halves convert exactly, so only their sum is rounded.
    case v_cvt_f32_u32:
        return on_floats<words>([](Word a) { return as_bits(F(int32_t(a >> 16)) * 65536 + F(int32_t(a & 0xffff))); });
    case v_cvt_f32_ubyte0: return on_floats<words>([](Word a) { return as_bits(F(int32_t(a & 0xff))); });
    case v_cvt_f32_ubyte1: return on_floats<words>([](Word a) { return as_bits(F(int32_t(a >> 8 & 0xff))); });
    case v_cvt_f32_ubyte2: return on_floats<words>([](Word a) { return as_bits(F(int32_t(a >> 16 & 0xff))); });
    case v_cvt_f32_ubyte3: return on_floats<words>([](Word a) { return as_bits(F(int32_t(a >> 24))); });
    case v_cvt_u32_f32: return on_floats([](F a) { return to_uint(a); });
    case v_cvt_i32_f32: return on_floats([](F a) { return to_int(a); });
    case v_cvt_flr_i32_f32: return on_floats([](F a) { return to_int(std::floor(a)); });
    case v_cvt_u16_f16: return on_floats([](F a) { return std::min(to_uint(a), 0xffffU); });
    case v_cvt_i16_f16: return on_floats([](F a) { return std::clamp(int32_t(to_int(a)), -0x8000, 0x7fff); });
    case v_cvt_pkrtz_f16_f32: return kernel_for_host<pack_toward_zero>();
    case v_cvt_pk_u8_f32: return insert_byte;
    case v_cvt_pknorm_i16_f32:
    case v_cvt_pknorm_i16_f16:
        return on_each_float([](F a, F b) { return normalized_16(a, -1, 32767) | normalized_16(b, -1, 32767) << 16; });
    case v_cvt_pknorm_u16_f32:
    case v_cvt_pknorm_u16_f16:
        return on_each_float([](F a, F b) { return normalized_16(a, 0, 65535) | normalized_16(b, 0, 65535) << 16; });
    default: return nullptr;
    }
}

} // namespace

Kernel find_float_kernel(Op op) {
    for (const auto find : {find_arithmetic, find_function, find_conversion})
        if (const Kernel kernel = find(op))
            return kernel;
    return nullptr;
}

} // namespace tepui::rdna

// The arithmetic of each vector opcode. Each compute_ function returns whether the opcode was one of its own.
#include "amd/simulator/vector_ops.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "util/bits.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::rdna {
namespace {

using U = uint32_t;
using I = int32_t;

// Applies a function of one, two or three values of type T to each lane.
struct Kernel {
    const LaneSources& in;
    Lanes& out;
    unsigned count;

    template <typename T, typename Function>
    bool map(Function function) const {
        const U *a = in[0]->data(), *b = in[1]->data(), *c = in[2]->data();
        fill_lanes(out, count, [=](size_t i) {
            const T x = std::bit_cast<T>(a[i]), y = std::bit_cast<T>(b[i]), z = std::bit_cast<T>(c[i]);
            if constexpr (std::is_invocable_v<Function, T>)
                return std::bit_cast<U>(function(x));
            else if constexpr (std::is_invocable_v<Function, T, T>)
                return std::bit_cast<U>(function(x, y));
            else
                return std::bit_cast<U>(function(x, y, z));
        });
        return true;
    }
};

// A number beats a NaN, and -0 is less than +0.
float min_of(float a, float b) {
    return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
}
float max_of(float a, float b) {
    return std::isnan(b) || a > b || (a == b && !std::signbit(a)) ? a : b;
}
float float_median(float a, float b, float c) {
    if (std::isnan(a) || std::isnan(b) || std::isnan(c))
        return min_of(min_of(a, b), c);
    return max_of(min_of(a, b), min_of(max_of(a, b), c));
}
template <typename T>
T median(T a, T b, T c) {
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

template <typename T>
T saturate_to(float x) {
    using Limits = std::numeric_limits<T>;
    return std::isnan(x) ? 0 : T(std::clamp<double>(x, Limits::min(), Limits::max()));
}

U normalized_16(float x, float lowest, float scale) {
    return uint16_t(std::isnan(x) ? 0 : I(std::nearbyint(double{std::clamp(x, lowest, 1.0F)} * scale)));
}

float of_turns(float turns, double (*function)(double)) {
    return float(function((turns - std::nearbyint(double{turns})) * 2 * std::numbers::pi));
}

// The face's number, its s and t coordinates, and twice the major axis.
std::array<float, 4> cube_face(float x, float y, float z) {
    if (std::fabs(z) >= std::fabs(x) && std::fabs(z) >= std::fabs(y))
        return {z < 0 ? 5.0F : 4.0F, z < 0 ? -x : x, -y, 2 * z};
    if (std::fabs(y) >= std::fabs(x))
        return {y < 0 ? 3.0F : 2.0F, x, y < 0 ? -z : z, 2 * y};
    return {x < 0 ? 1.0F : 0.0F, x < 0 ? z : -z, -y, 2 * x};
}

U permute_bytes(U high, U low, U selectors) {
    const uint64_t bytes = uint64_t{high} << 32 | low;
    U result = 0;
    for (unsigned i = 0; i < 4; ++i) {
        const U select = get_field(selectors, 8 * i, 8);
        const U sign = select >= 8 && select < 12 ? get_field(bytes, 16 * (select - 8) + 15, 1) : select > 12;
        result |= (select < 8 ? get_field(bytes, 8 * select, 8) : 0xff * sign) << 8 * i;
    }
    return result;
}

bool compute_float_arithmetic(Op op, const Kernel& k) {
    using F = float;
    switch (op) {
    case Op::v_add_f32:
    case Op::v_add_f16:
    case Op::v_pk_add_f16: return k.map<F>([](F a, F b) { return a + b; });
    case Op::v_sub_f32:
    case Op::v_sub_f16: return k.map<F>([](F a, F b) { return a - b; });
    case Op::v_subrev_f32:
    case Op::v_subrev_f16: return k.map<F>([](F a, F b) { return b - a; });
    case Op::v_mul_f32:
    case Op::v_mul_f16:
    case Op::v_pk_mul_f16: return k.map<F>([](F a, F b) { return a * b; });
    case Op::v_mul_legacy_f32: return k.map<F>([](F a, F b) { return a == 0 || b == 0 ? 0 : a * b; });
    case Op::v_fma_f32:
    case Op::v_fmac_f32:
    case Op::v_fmamk_f32:
    case Op::v_fmaak_f32:
    case Op::v_fma_f16:
    case Op::v_pk_fma_f16:
    case Op::v_fma_mix_f32:
    case Op::v_fma_mixlo_f16:
    case Op::v_fma_mixhi_f16: return k.map<F>([](F a, F b, F c) { return std::fma(a, b, c); });
    case Op::v_min_f32:
    case Op::v_min_f16:
    case Op::v_pk_min_f16: return k.map<F>(min_of);
    case Op::v_max_f32:
    case Op::v_max_f16:
    case Op::v_pk_max_f16: return k.map<F>(max_of);
    case Op::v_min3_f32: return k.map<F>([](F a, F b, F c) { return min_of(min_of(a, b), c); });
    case Op::v_max3_f32: return k.map<F>([](F a, F b, F c) { return max_of(max_of(a, b), c); });
    case Op::v_med3_f32: return k.map<F>(float_median);
    case Op::v_cubeid_f32: return k.map<F>([](F x, F y, F z) { return cube_face(x, y, z)[0]; });
    case Op::v_cubesc_f32: return k.map<F>([](F x, F y, F z) { return cube_face(x, y, z)[1]; });
    case Op::v_cubetc_f32: return k.map<F>([](F x, F y, F z) { return cube_face(x, y, z)[2]; });
    case Op::v_cubema_f32: return k.map<F>([](F x, F y, F z) { return cube_face(x, y, z)[3]; });
    case Op::v_ldexp_f32: return k.map<I>([](I a, I b) { return std::ldexp(as_float(a), b); });
    default: return false;
    }
}

bool compute_float_function(Op op, const Kernel& k) {
    using F = float;
    F (*function)(F) = nullptr;
    switch (op) {
    case Op::v_fract_f32: function = [](F a) { return std::min(a - std::floor(a), 0x1.fffffep-1F); }; break;
    case Op::v_fract_f16: function = [](F a) { return std::min(a - std::floor(a), 0x1.ffcp-1F); }; break;
    case Op::v_trunc_f32:
    case Op::v_trunc_f16: function = truncf; break;
    case Op::v_ceil_f32:
    case Op::v_ceil_f16: function = ceilf; break;
    case Op::v_floor_f32:
    case Op::v_floor_f16: function = floorf; break;
    case Op::v_rndne_f32:
    case Op::v_rndne_f16: function = nearbyintf; break;
    case Op::v_exp_f32:
    case Op::v_exp_f16: function = exp2f; break;
    case Op::v_log_f32:
    case Op::v_log_f16: function = log2f; break;
    case Op::v_sqrt_f32:
    case Op::v_sqrt_f16: function = sqrtf; break;
    case Op::v_rcp_f32:
    case Op::v_rcp_iflag_f32:
    case Op::v_rcp_f16: function = [](F a) { return 1 / a; }; break;
    case Op::v_rsq_f32:
    case Op::v_rsq_f16: function = [](F a) { return F(1 / std::sqrt(double{a})); }; break;
    case Op::v_sin_f32:
    case Op::v_sin_f16: function = [](F a) { return of_turns(a, sin); }; break;
    case Op::v_cos_f32:
    case Op::v_cos_f16: function = [](F a) { return of_turns(a, cos); }; break;
    case Op::v_frexp_mant_f32:
        function = [](F a) {
            int exponent = 0;
            return std::frexp(a, &exponent);
        };
        break;
    default: return false;
    }
    return k.map<F>(function);
}

bool compute_conversion(Op op, const Kernel& k) {
    using F = float;
    switch (op) {
    case Op::v_mov_b32:
    case Op::v_cvt_f16_f32:
    case Op::v_cvt_f32_f16: return k.map<U>([](U a) { return a; });
    case Op::v_cvt_f32_i32: return k.map<I>([](I a) { return F(a); });
    case Op::v_cvt_f32_u32: return k.map<U>([](U a) { return F(a); });
    case Op::v_cvt_f32_ubyte0: return k.map<U>([](U a) { return F(get_field(a, 0, 8)); });
    case Op::v_cvt_f32_ubyte1: return k.map<U>([](U a) { return F(get_field(a, 8, 8)); });
    case Op::v_cvt_f32_ubyte2: return k.map<U>([](U a) { return F(get_field(a, 16, 8)); });
    case Op::v_cvt_f32_ubyte3: return k.map<U>([](U a) { return F(get_field(a, 24, 8)); });
    case Op::v_cvt_u32_f32: return k.map<F>(saturate_to<U>);
    case Op::v_cvt_i32_f32: return k.map<F>(saturate_to<I>);
    case Op::v_cvt_flr_i32_f32: return k.map<F>([](F a) { return saturate_to<I>(std::floor(a)); });
    case Op::v_frexp_exp_i32_f32:
        return k.map<F>([](F a) { return std::isfinite(a) && a != 0 ? std::ilogb(a) + 1 : 0; });
    case Op::v_cvt_pkrtz_f16_f32:
        return k.map<F>([](F a, F b) { return float_to_half_toward_zero(a) | U{float_to_half_toward_zero(b)} << 16; });
    case Op::v_pack_b32_f16: return k.map<F>([](F a, F b) { return float_to_half(a) | U{float_to_half(b)} << 16; });
    case Op::v_cvt_pknorm_i16_f32:
        return k.map<F>([](F a, F b) { return normalized_16(a, -1, 32767) | normalized_16(b, -1, 32767) << 16; });
    case Op::v_cvt_pknorm_u16_f32:
        return k.map<F>([](F a, F b) { return normalized_16(a, 0, 65535) | normalized_16(b, 0, 65535) << 16; });
    default: return false;
    }
}

bool compute_integer(Op op, const Kernel& k) {
    static constexpr auto signed_24 = [](U a) { return U(I(a << 8) >> 8); };
    switch (op) {
    case Op::v_add_nc_u32: return k.map<U>([](U a, U b) { return a + b; });
    case Op::v_sub_nc_u32: return k.map<U>([](U a, U b) { return a - b; });
    case Op::v_subrev_nc_u32: return k.map<U>([](U a, U b) { return b - a; });
    case Op::v_add3_u32: return k.map<U>([](U a, U b, U c) { return a + b + c; });
    case Op::v_xad_u32: return k.map<U>([](U a, U b, U c) { return (a ^ b) + c; });
    case Op::v_lshl_add_u32: return k.map<U>([](U a, U b, U c) { return (a << (b & 31)) + c; });
    case Op::v_add_lshl_u32: return k.map<U>([](U a, U b, U c) { return (a + b) << (c & 31); });
    case Op::v_mul_lo_u32: return k.map<U>([](U a, U b) { return a * b; });
    case Op::v_mul_hi_u32: return k.map<U>([](U a, U b) { return U(uint64_t{a} * b >> 32); });
    case Op::v_mul_hi_i32: return k.map<I>([](I a, I b) { return I(int64_t{a} * b >> 32); });
    case Op::v_mul_u32_u24: return k.map<U>([](U a, U b) { return (a & 0xffffff) * (b & 0xffffff); });
    case Op::v_mad_u32_u24: return k.map<U>([](U a, U b, U c) { return (a & 0xffffff) * (b & 0xffffff) + c; });
    case Op::v_mul_i32_i24: return k.map<U>([](U a, U b) { return signed_24(a) * signed_24(b); });
    case Op::v_mad_i32_i24: return k.map<U>([](U a, U b, U c) { return signed_24(a) * signed_24(b) + c; });
    case Op::v_min_i32: return k.map<I>([](I a, I b) { return std::min(a, b); });
    case Op::v_max_i32: return k.map<I>([](I a, I b) { return std::max(a, b); });
    case Op::v_min_u32: return k.map<U>([](U a, U b) { return std::min(a, b); });
    case Op::v_max_u32: return k.map<U>([](U a, U b) { return std::max(a, b); });
    case Op::v_min3_i32: return k.map<I>([](I a, I b, I c) { return std::min({a, b, c}); });
    case Op::v_max3_i32: return k.map<I>([](I a, I b, I c) { return std::max({a, b, c}); });
    case Op::v_min3_u32: return k.map<U>([](U a, U b, U c) { return std::min({a, b, c}); });
    case Op::v_max3_u32: return k.map<U>([](U a, U b, U c) { return std::max({a, b, c}); });
    case Op::v_med3_i32: return k.map<I>(median<I>);
    case Op::v_med3_u32: return k.map<U>(median<U>);
    default: return false;
    }
}

bool compute_bits(Op op, const Kernel& k) {
    switch (op) {
    case Op::v_not_b32: return k.map<U>([](U a) { return ~a; });
    case Op::v_and_b32: return k.map<U>([](U a, U b) { return a & b; });
    case Op::v_or_b32: return k.map<U>([](U a, U b) { return a | b; });
    case Op::v_xor_b32: return k.map<U>([](U a, U b) { return a ^ b; });
    case Op::v_xnor_b32: return k.map<U>([](U a, U b) { return ~(a ^ b); });
    case Op::v_xor3_b32: return k.map<U>([](U a, U b, U c) { return a ^ b ^ c; });
    case Op::v_or3_b32: return k.map<U>([](U a, U b, U c) { return a | b | c; });
    case Op::v_and_or_b32: return k.map<U>([](U a, U b, U c) { return (a & b) | c; });
    case Op::v_lshl_or_b32: return k.map<U>([](U a, U b, U c) { return a << (b & 31) | c; });
    case Op::v_lshlrev_b32: return k.map<U>([](U a, U b) { return b << (a & 31); });
    case Op::v_lshrrev_b32: return k.map<U>([](U a, U b) { return b >> (a & 31); });
    case Op::v_ashrrev_i32: return k.map<I>([](I a, I b) { return b >> (a & 31); });
    case Op::v_alignbit_b32: return k.map<U>([](U a, U b, U c) { return U((uint64_t{a} << 32 | b) >> (c & 31)); });
    case Op::v_bfe_u32: return k.map<U>([](U a, U b, U c) { return get_field(a, b & 31, c & 31); });
    case Op::v_bfe_i32:
        return k.map<I>([](I a, I b, I c) { return c & 31 ? I(sign_extend(a >> (b & 31), c & 31)) : 0; });
    case Op::v_bfi_b32: return k.map<U>([](U a, U b, U c) { return (a & b) | (~a & c); });
    case Op::v_bfm_b32: return k.map<U>([](U a, U b) { return U(low_mask(a & 31) << (b & 31)); });
    case Op::v_perm_b32: return k.map<U>(permute_bytes);
    case Op::v_bfrev_b32: return k.map<U>(reverse_bits);
    case Op::v_bcnt_u32_b32: return k.map<U>([](U a, U b) { return std::popcount(a) + b; });
    case Op::v_ffbl_b32: return k.map<U>([](U a) { return a == 0 ? -1 : std::countr_zero(a); });
    case Op::v_ffbh_u32: return k.map<U>([](U a) { return a == 0 ? -1 : std::countl_zero(a); });
    case Op::v_ffbh_i32: return k.map<I>([](I a) { return a == 0 || a == -1 ? -1 : std::countl_zero(U(a ^ a >> 31)); });
    case Op::v_mbcnt_lo_u32_b32:
    case Op::v_mbcnt_hi_u32_b32:
        fill_lanes(k.out, k.count, [&](size_t lane) {
            const U below = U(low_mask(lane) >> (op == Op::v_mbcnt_hi_u32_b32 ? 32 : 0));
            return std::popcount((*k.in[0])[lane] & below) + (*k.in[1])[lane];
        });
        return true;
    default: return false;
    }
}

template <typename T>
LaneMask compare_as(unsigned condition, const Lanes& a, const Lanes& b, unsigned count) {
    LaneMask result = 0;
    for (unsigned lane = 0; lane < count; ++lane) {
        const T x = std::bit_cast<T>(a[lane]), y = std::bit_cast<T>(b[lane]);
        result |= LaneMask{(condition & (x < y ? 1 : x == y ? 2 : x > y ? 4 : 8)) != 0} << lane;
    }
    return result;
}

} // namespace

void compute_lanes(Op op, const LaneSources& sources, Lanes& out, unsigned count) {
    const Kernel kernel{sources, out, count};
    TEPUI_CHECK(compute_float_arithmetic(op, kernel) || compute_conversion(op, kernel) || compute_integer(op, kernel) ||
                compute_bits(op, kernel) || compute_float_function(op, kernel));
}

LaneMask compare_lanes(const OpInfo& op, const Lanes& a, const Lanes& b, unsigned count) {
    if (op.types[Src0] == Type::I32)
        return compare_as<I>(op.condition, a, b, count);
    return op.types[Src0] == Type::B32 ? compare_as<U>(op.condition, a, b, count)
                                       : compare_as<float>(op.condition, a, b, count);
}

unsigned float_class(uint32_t bits, unsigned exponent_bits, unsigned mantissa_bits) {
    const U mantissa = get_field(bits, 0, mantissa_bits), exponent = get_field(bits, mantissa_bits, exponent_bits);
    const bool special = exponent == low_mask(exponent_bits);
    if (special && mantissa != 0)
        return mantissa >> (mantissa_bits - 1);
    const unsigned magnitude = special ? 3 : exponent != 0 ? 2 : mantissa != 0;
    return get_field(bits, mantissa_bits + exponent_bits, 1) ? 5 - magnitude : 6 + magnitude;
}

} // namespace tepui::rdna

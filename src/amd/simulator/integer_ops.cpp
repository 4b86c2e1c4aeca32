// The kernels on integers and bits. Each is written as a function of one lane.
#include <algorithm>
#include <limits>

#include "amd/simulator/vector_ops.h"

namespace tepui::rdna {
namespace {

using U = uint32_t;
using I = int32_t;

template <typename Function, typename T>
void map_words(const KernelCall& call) {
    const U *a = call.in[0]->data(), *b = call.in[1]->data(), *c = call.in[2]->data();
    fill_lanes(*call.out, call.count, [=](size_t i) { return U(call_with<Function>(T(a[i]), T(b[i]), T(c[i]))); });
}

template <typename T = U, typename Function>
Kernel on_words(Function) {
    return kernel_for_host<map_words<Function, T>>();
}
// For what is rare, or cannot be vectorised anyway.
template <typename T = U, typename Function>
Kernel on_each_word(Function) {
    return map_words<Function, T>;
}

template <typename T>
T median(T a, T b, T c) {
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

template <typename T>
T saturated(int64_t value) {
    return T(std::clamp<int64_t>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

constexpr U unsigned_24(U a) {
    return a & 0xffffff;
}
constexpr I signed_24(U a) {
    return I(a << 8) >> 8;
}

// The sum of the products of two words' parts, which have the type Part.
template <typename Sum, typename Part>
Sum dot_product(U a, U b) {
    constexpr unsigned bits = 8 * sizeof(Part);
    using Extended = std::conditional_t<std::is_signed_v<Part>, I, U>;
    const auto part = [](U word, unsigned index) { return Sum(Extended(word << bits * index) >> (32 - bits)); };
    const Sum two = part(a, 0) * part(b, 0) + part(a, 1) * part(b, 1);
    if constexpr (bits == 8)
        return two + part(a, 2) * part(b, 2) + part(a, 3) * part(b, 3);
    else
        return two;
}

// Selectors 0 to 7 take a byte, 8 to 11 the sign of a half, 12 gives zeros, and the rest ones.
U permuted_byte(U high, U low, U selector) {
    const bool of_sign = selector >= 8;
    const U index = select_bits(of_sign, 2 * selector + 1, selector) & 7;
    const U byte = select_bits(index >= 4, high, low) >> 8 * (index & 3) & 0xff;
    const U ones = select_bits(selector >= 12, U(selector > 12), byte >> 7);
    return select_bits(of_sign, -ones & 0xff, byte);
}

U funnel_shift(U high, U low, U count) {
    return low >> count | high << 1 << (31 - count);
}

template <unsigned first_lane>
void count_lanes_below(const KernelCall& call) {
    fill_lanes(*call.out, call.count, [&](size_t lane) {
        return std::popcount((*call.in[0])[lane] & U(low_mask(lane) >> first_lane)) + (*call.in[1])[lane];
    });
}

Kernel find_saturating(Op op) {
    using enum Op;
    using Long = int64_t;
    switch (op) {
    case v_add_nc_u32:
    case v_add_nc_u16:
    case v_pk_add_u16: return on_words([](U a, U b) { return a + std::min(b, ~a); });
    case v_sub_nc_u32:
    case v_sub_nc_u16:
    case v_pk_sub_u16: return on_words([](U a, U b) { return a - std::min(a, b); });
    case v_subrev_nc_u32: return on_words([](U a, U b) { return b - std::min(a, b); });
    case v_add_nc_i32:
    case v_add_nc_i16:
    case v_pk_add_i16: return on_each_word<I>([](I a, I b) { return saturated<I>(Long{a} + b); });
    case v_sub_nc_i32:
    case v_sub_nc_i16:
    case v_pk_sub_i16: return on_each_word<I>([](I a, I b) { return saturated<I>(Long{a} - b); });
    case v_mul_u32_u24:
        return on_each_word([](U a, U b) { return saturated<U>(Long{unsigned_24(a)} * unsigned_24(b)); });
    case v_mul_i32_i24: return on_each_word([](U a, U b) { return saturated<I>(Long{signed_24(a)} * signed_24(b)); });
    case v_mad_u32_u24:
    case v_mad_u32_u16:
    case v_mad_u16:
    case v_pk_mad_u16:
        return on_each_word([](U a, U b, U c) { return saturated<U>(Long{unsigned_24(a)} * unsigned_24(b) + c); });
    case v_mad_i32_i24:
    case v_mad_i32_i16:
    case v_mad_i16:
    case v_pk_mad_i16:
        return on_each_word([](U a, U b, U c) { return saturated<I>(Long{signed_24(a)} * signed_24(b) + I(c)); });
    case v_dot4_i32_i8:
        return on_words([](U a, U b, U c) { return saturated<I>(Long{dot_product<I, int8_t>(a, b)} + I(c)); });
    case v_dot4_u32_u8: return on_words([](U a, U b, U c) { return c + std::min(dot_product<U, uint8_t>(a, b), ~c); });
    case v_dot2_i32_i16:
        return on_each_word([](U a, U b, U c) { return saturated<I>(dot_product<Long, int16_t>(a, b) + I(c)); });
    case v_dot2_u32_u16:
        return on_each_word([](U a, U b, U c) { return saturated<U>(dot_product<Long, uint16_t>(a, b) + c); });
    default: return nullptr;
    }
}

Kernel find_sum_or_product(Op op) {
    using enum Op;
    switch (op) {
    case v_add_nc_u32:
    case v_add_nc_i32:
    case v_add_nc_u16:
    case v_add_nc_i16:
    case v_pk_add_u16:
    case v_pk_add_i16: return on_words([](U a, U b) { return a + b; });
    case v_sub_nc_u32:
    case v_sub_nc_i32:
    case v_sub_nc_u16:
    case v_sub_nc_i16:
    case v_pk_sub_u16:
    case v_pk_sub_i16: return on_words([](U a, U b) { return a - b; });
    case v_subrev_nc_u32: return on_words([](U a, U b) { return b - a; });
    case v_add3_u32: return on_words([](U a, U b, U c) { return a + b + c; });
    case v_xad_u32: return on_words([](U a, U b, U c) { return (a ^ b) + c; });
    case v_lshl_add_u32: return on_words([](U a, U b, U c) { return (a << (b & 31)) + c; });
    case v_add_lshl_u32: return on_words([](U a, U b, U c) { return (a + b) << (c & 31); });
    case v_mul_lo_u32:
    case v_mul_lo_u16:
    case v_pk_mul_lo_u16: return on_words([](U a, U b) { return a * b; });
    case v_mul_hi_u32: return on_words([](U a, U b) { return uint64_t{a} * b >> 32; });
    case v_mul_hi_i32: return on_words<I>([](I a, I b) { return int64_t{a} * b >> 32; });
    case v_mul_u32_u24: return on_words([](U a, U b) { return unsigned_24(a) * unsigned_24(b); });
    case v_mul_i32_i24: return on_words([](U a, U b) { return U(signed_24(a)) * U(signed_24(b)); });
    case v_mul_hi_u32_u24:
        return on_each_word([](U a, U b) { return uint64_t{unsigned_24(a)} * unsigned_24(b) >> 32; });
    case v_mul_hi_i32_i24: return on_each_word([](U a, U b) { return int64_t{signed_24(a)} * signed_24(b) >> 32; });
    case v_mad_u32_u24:
    case v_mad_u32_u16:
    case v_mad_u16:
    case v_pk_mad_u16: return on_words([](U a, U b, U c) { return unsigned_24(a) * unsigned_24(b) + c; });
    case v_mad_i32_i24:
    case v_mad_i32_i16:
    case v_mad_i16:
    case v_pk_mad_i16: return on_words([](U a, U b, U c) { return U(signed_24(a)) * U(signed_24(b)) + c; });
    case v_dot4_i32_i8:
    case v_dot4c_i32_i8: return on_words([](U a, U b, U c) { return dot_product<U, int8_t>(a, b) + c; });
    case v_dot4_u32_u8: return on_words([](U a, U b, U c) { return dot_product<U, uint8_t>(a, b) + c; });
    case v_dot2_i32_i16: return on_words([](U a, U b, U c) { return dot_product<U, int16_t>(a, b) + c; });
    case v_dot2_u32_u16: return on_words([](U a, U b, U c) { return dot_product<U, uint16_t>(a, b) + c; });
    case v_sad_u8: return on_each_word([](U a, U b, U c) { return byte_differences(a, b, false) + c; });
    case v_msad_u8: return on_each_word([](U a, U b, U c) { return byte_differences(a, b, true) + c; });
    case v_sad_u32: return on_each_word([](U a, U b, U c) { return std::max(a, b) - std::min(a, b) + c; });
    default: return nullptr;
    }
}

Kernel find_extreme(Op op) {
    using enum Op;
    switch (op) {
    case v_min_i32:
    case v_min_i16:
    case v_pk_min_i16: return on_words<I>([](I a, I b) { return std::min(a, b); });
    case v_max_i32:
    case v_max_i16:
    case v_pk_max_i16: return on_words<I>([](I a, I b) { return std::max(a, b); });
    case v_min_u32:
    case v_min_u16:
    case v_pk_min_u16: return on_words([](U a, U b) { return std::min(a, b); });
    case v_max_u32:
    case v_max_u16:
    case v_pk_max_u16: return on_words([](U a, U b) { return std::max(a, b); });
    case v_min3_i32:
    case v_min3_i16: return on_words<I>([](I a, I b, I c) { return I{std::min(std::min(a, b), c)}; });
    case v_max3_i32:
    case v_max3_i16: return on_words<I>([](I a, I b, I c) { return I{std::max(std::max(a, b), c)}; });
    case v_min3_u32:
    case v_min3_u16: return on_words([](U a, U b, U c) { return U{std::min(std::min(a, b), c)}; });
    case v_max3_u32:
    case v_max3_u16: return on_words([](U a, U b, U c) { return U{std::max(std::max(a, b), c)}; });
    case v_maxmin_i32: return on_words<I>([](I a, I b, I c) { return I{std::min(std::max(a, b), c)}; });
    case v_minmax_i32: return on_words<I>([](I a, I b, I c) { return I{std::max(std::min(a, b), c)}; });
    case v_maxmin_u32: return on_words([](U a, U b, U c) { return U{std::min(std::max(a, b), c)}; });
    case v_minmax_u32: return on_words([](U a, U b, U c) { return U{std::max(std::min(a, b), c)}; });
    case v_med3_i32:
    case v_med3_i16: return on_words<I>([](I a, I b, I c) { return median(a, b, c); });
    case v_med3_u32:
    case v_med3_u16: return on_words([](U a, U b, U c) { return median(a, b, c); });
    case v_cvt_pk_u16_u32:
        return on_each_word([](U a, U b) { return std::min(a, 0xffffU) | std::min(b, 0xffffU) << 16; });
    case v_cvt_pk_i16_i32:
        return on_each_word<I>(
            [](I a, I b) { return uint16_t(saturated<int16_t>(a)) | U(saturated<int16_t>(b)) << 16; });
    default: return nullptr;
    }
}

Kernel find_bitwise(Op op) {
    using enum Op;
    switch (op) {
    // A 16-bit source has been extended as its type asks.
    case v_cvt_i32_i16:
    case v_cvt_u32_u16:
    case v_mov_b16:
    case v_mov_b32: return on_words([](U a) { return a; });
    case v_not_b16:
    case v_not_b32: return on_words([](U a) { return ~a; });
    case v_and_b16:
    case v_and_b32: return on_words([](U a, U b) { return a & b; });
    case v_or_b16:
    case v_or_b32: return on_words([](U a, U b) { return a | b; });
    case v_xor_b16:
    case v_xor_b32: return on_words([](U a, U b) { return a ^ b; });
    case v_xnor_b32: return on_words([](U a, U b) { return ~(a ^ b); });
    case v_xor3_b32: return on_words([](U a, U b, U c) { return a ^ b ^ c; });
    case v_or3_b32: return on_words([](U a, U b, U c) { return a | b | c; });
    case v_and_or_b32: return on_words([](U a, U b, U c) { return (a & b) | c; });
    case v_lshl_or_b32: return on_words([](U a, U b, U c) { return a << (b & 31) | c; });
    case v_lshlrev_b32: return on_words([](U a, U b) { return b << (a & 31); });
    case v_lshrrev_b32: return on_words([](U a, U b) { return b >> (a & 31); });
    case v_ashrrev_i32: return on_words<I>([](I a, I b) { return b >> (a & 31); });
    case v_lshlrev_b16:
    case v_pk_lshlrev_b16: return on_words([](U a, U b) { return b << (a & 15); });
    // The source has been extended as its type asks.
    case v_lshrrev_b16:
    case v_pk_lshrrev_b16:
    case v_ashrrev_i16:
    case v_pk_ashrrev_i16: return on_words<I>([](I a, I b) { return b >> (a & 15); });
    case v_alignbit_b32: return on_words([](U a, U b, U c) { return funnel_shift(a, b, c & 31); });
    case v_alignbyte_b32: return on_words([](U a, U b, U c) { return funnel_shift(a, b, (c & 3) * 8); });
    case v_bfe_u32: return on_words([](U a, U b, U c) { return a >> (b & 31) & ~(~0U << (c & 31)); });
    case v_bfe_i32:
        return on_words([](U a, U b, U c) {
            const U rest = -c & 31;
            return select_bits(rest != 0, I(U(I(a) >> (b & 31)) << rest) >> rest, 0);
        });
    case v_bfi_b32: return on_words([](U a, U b, U c) { return (a & b) | (~a & c); });
    case v_bfm_b32: return on_words([](U a, U b) { return ~(~0U << (a & 31)) << (b & 31); });
    case v_pack_b32_f16: return on_words([](U a, U b) { return a | b << 16; });
    case v_perm_b32:
        return on_words([](U a, U b, U c) {
            const auto byte = [=](unsigned shift) { return permuted_byte(a, b, c >> shift & 0xff) << shift; };
            return byte(0) | byte(8) | byte(16) | byte(24);
        });
    case v_bfrev_b32: return on_each_word([](U a) { return reverse_bits(a); });
    case v_bcnt_u32_b32: return on_words([](U a, U b) { return std::popcount(a) + b; });
    case v_ffbl_b32: return on_each_word([](U a) { return a == 0 ? -1 : std::countr_zero(a); });
    case v_ffbh_u32: return on_each_word([](U a) { return a == 0 ? -1 : std::countl_zero(a); });
    case v_ffbh_i32:
        return on_each_word<I>([](I a) { return a == 0 || a == -1 ? -1 : std::countl_zero(U(a ^ a >> 31)); });
    case v_mbcnt_lo_u32_b32: return kernel_for_host<count_lanes_below<0>>();
    case v_mbcnt_hi_u32_b32: return kernel_for_host<count_lanes_below<32>>();
    default: return nullptr;
    }
}

} // namespace

Kernel find_integer_kernel(Op op, bool saturate) {
    if (saturate)
        return find_saturating(op);
    for (const auto find : {find_sum_or_product, find_extreme, find_bitwise})
        if (const Kernel kernel = find(op))
            return kernel;
    return nullptr;
}

} // namespace tepui::rdna

// Compilers do not find the host's own instructions for these conversions (F16C), which are ten times as fast as
// arithmetic on the bits. The two ways differ only in the payload of a NaN.
#include "amd/simulator/halves.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

#include "runtime/host_vectors.h"
#include "util/half.h"

namespace tepui::rdna {
namespace {

uint32_t narrowed(float value, FloatMode::Rounding rounding) {
    const uint32_t nearest = float_to_half(value);
    if (rounding == FloatMode::NearestEven)
        return nearest;
    const float size = as_float(as_bits(value) & 0x7fffffff), rounded = half_to_float(nearest & 0x7fff);
    const bool away = rounding == (value < 0 ? FloatMode::Down : FloatMode::Up);
    return away ? nearest + uint32_t(rounded < size) : nearest - uint32_t(rounded > size);
}

#ifdef __x86_64__
bool host_converts_halves() {
    static const bool converts = [] {
        unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
        return runtime::has_wide_vectors() && __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
    }();
    return converts;
}

// NOLINTBEGIN(portability-simd-intrinsics)
[[gnu::target("avx2,f16c")]] void widen_on_host(Lanes& out, const Lanes& halves, unsigned count) {
    for (size_t i = 0; i < count; i += 8) {
        const auto* from = reinterpret_cast<const __m128i*>(&halves[i]);
        _mm256_store_ps(reinterpret_cast<float*>(&out[i]), _mm256_cvtph_ps(_mm_packus_epi32(from[0], from[1])));
    }
}

template <int host_rounding>
[[gnu::target("avx2,f16c")]] void narrow_on_host(Lanes& out, const Lanes& floats, unsigned count) {
    for (size_t i = 0; i < count; i += 8) {
        const __m128i halves =
            _mm256_cvtps_ph(_mm256_load_ps(reinterpret_cast<const float*>(&floats[i])), host_rounding);
        *reinterpret_cast<__m256i*>(&out[i]) = _mm256_cvtepu16_epi32(halves);
    }
}
// NOLINTEND(portability-simd-intrinsics)
#endif

} // namespace

void widen_halves(Lanes& out, const Lanes& halves, unsigned count) {
#ifdef __x86_64__
    if (host_converts_halves())
        return widen_on_host(out, halves, count);
#endif
    fill_lanes(out, count, [&](size_t i) { return as_bits(half_to_float(uint16_t(halves[i]))); });
}

void narrow_floats(Lanes& out, const Lanes& floats, unsigned count, FloatMode::Rounding rounding) {
#ifdef __x86_64__
    if (rounding == FloatMode::NearestEven && host_converts_halves())
        return narrow_on_host<_MM_FROUND_TO_NEAREST_INT>(out, floats, count);
    if (rounding == FloatMode::TowardZero && host_converts_halves())
        return narrow_on_host<_MM_FROUND_TO_ZERO>(out, floats, count);
#endif
    fill_lanes(out, count, [&](size_t i) { return narrowed(as_float(floats[i]), rounding); });
}

} // namespace tepui::rdna

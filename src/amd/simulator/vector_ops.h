// The kernels of the vector ALU: each opcode's arithmetic on whole registers, with no regard to modifiers or EXEC.
//
// A 16-bit source arrives widened to 32 bits, as a float or an integer, and the result is narrowed afterwards. So most
// 16-bit and packed opcodes have the kernel of a 32-bit one.
#pragma once

#include <type_traits>

#include "amd/simulator/executable.h"
#include "amd/simulator/lanes.h"
#include "runtime/host_vectors.h"

namespace tepui::rdna {

struct KernelCall {
    std::array<const Lanes*, 3> in; // all three are set
    Lanes* out; // may be one of them
    unsigned count; // of lanes, in whole runs
    FloatMode mode;
};

// These give null for an opcode that is not theirs. With `saturate` the result is clamped to its 32-bit range.
Kernel find_float_kernel(Op op);
Kernel find_integer_kernel(Op op, bool saturate);

// Kernels and handlers are compiled twice, and a step takes the version that suits the host.
template <auto function, typename... Arguments>
TEPUI_WIDE_VECTORS void with_wide_vectors(Arguments... arguments) {
    function(arguments...);
}
template <Kernel kernel>
Kernel kernel_for_host() {
    return runtime::has_wide_vectors() ? with_wide_vectors<kernel, const KernelCall&> : kernel;
}
template <Handler handler>
Handler handler_for_host() {
    return runtime::has_wide_vectors() ? with_wide_vectors<handler, Wave&, const Step&> : handler;
}

// Calls a function of one, two or three values with as many of these as it takes.
template <typename Function, typename T>
auto call_with(T a, T b, T c) {
    if constexpr (std::is_invocable_v<Function, T>)
        return Function{}(a);
    else if constexpr (std::is_invocable_v<Function, T, T>)
        return Function{}(a, b);
    else
        return Function{}(a, b, c);
}

constexpr uint32_t sign_bit = 0x80000000;

// The bits that a denormal loses as a source, or as a result: all but its sign, or none.
constexpr uint32_t flushed_bits(FloatMode mode, Type type, FloatMode::Denormals side) {
    return (mode.denormals(type) & side) != 0 ? 0 : type == Type::F32 ? ~sign_bit : 0x7fff;
}
constexpr uint32_t flush_float(uint32_t bits, uint32_t flushed) {
    return bits & ~select_bits((bits & 0x7f800000) == 0, flushed, 0);
}
constexpr uint32_t flush_half(uint32_t bits, uint32_t flushed) {
    return bits & ~select_bits((bits & 0x7c00) == 0, flushed, 0);
}

// The bit of v_cmp_class's mask for a float with these field widths.
constexpr unsigned float_class(uint64_t bits, unsigned exponent_bits, unsigned mantissa_bits) {
    const uint64_t mantissa = bits & low_mask(mantissa_bits);
    const uint32_t exponent = get_field(bits, mantissa_bits, exponent_bits);
    const bool special = exponent == low_mask(exponent_bits);
    if (special && mantissa != 0)
        return mantissa >> (mantissa_bits - 1);
    const unsigned magnitude = special ? 3 : exponent != 0 ? 2 : mantissa != 0;
    return get_field(bits, mantissa_bits + exponent_bits, 1) ? 5 - magnitude : 6 + magnitude;
}

// The sum of the differences between the bytes of two words. With `masked`, a zero byte of the second does not count.
constexpr uint32_t byte_differences(uint32_t a, uint32_t b, bool masked) {
    uint32_t sum = 0;
    for (unsigned shift = 0; shift < 32; shift += 8) {
        const uint32_t x = a >> shift & 0xff, y = b >> shift & 0xff;
        sum += masked && y == 0 ? 0 : x > y ? x - y : y - x;
    }
    return sum;
}

} // namespace tepui::rdna

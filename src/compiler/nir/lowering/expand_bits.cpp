// Builds wide products, bit counts, bit reversal and ldexp from plain 32-bit operations, for targets that lack them.
// The builder calls these through the expansions of tables/algebraic_rules.py. The integer methods are those of Warren,
// "Hacker's Delight".
#include "compiler/nir/optimization/rules.h"

namespace tepui::nir {

// Long multiplication with 16-bit digits.
Value expand_umul_high(Builder& b, Value x, Value y) {
    const Op multiply = b.shader().form.lowered.has(Op::umul24) ? Op::imul : Op::umul24;
    const auto low = [&](Value value) { return b.iand(value, b.u32(0xffff)); };
    const auto high = [&](Value value) { return b.ushr(value, b.u32(16)); };
    const Value x_halves[] = {low(x), high(x)};
    const Value y_halves[] = {low(y), high(y)};
    const auto product = [&](int i, int j) { return b.alu(multiply, x_halves[i], y_halves[j]); };

    // Each sum is a 16 x 16-bit product plus 16 bits, which cannot overflow.
    const Value carried = high(product(0, 0));
    const Value first = b.iadd(product(1, 0), carried);
    const Value first_low = low(first);
    const Value second = b.iadd(product(0, 1), first_low);
    const Value first_high = high(first);
    const Value top = b.iadd(product(1, 1), first_high);
    return b.iadd(top, high(second));
}

// Adds neighbouring fields of 1, 2 and 4 bits. The multiplication then sums the four bytes into the top one.
Value expand_bit_count(Builder& b, Value x) {
    const auto field = [&](Value value, uint32_t shift, uint32_t mask) {
        const Value shifted = b.ushr(value, b.u32(shift));
        return b.iand(shifted, b.u32(mask));
    };
    const Value pairs = b.isub(x, field(x, 1, 0x55555555));
    const Value low_pairs = field(pairs, 0, 0x33333333);
    const Value nibbles = b.iadd(low_pairs, field(pairs, 2, 0x33333333));
    const Value bytes = field(b.iadd(nibbles, b.ushr(nibbles, b.u32(4))), 0, 0x0f0f0f0f);
    const Value total = b.imul(bytes, b.u32(0x01010101));
    return b.ushr(total, b.u32(24));
}

// Swaps the halves, then the bytes within each half, and so on down to single bits.
Value expand_bit_reverse(Builder& b, Value x) {
    x = b.uror(x, b.u32(16));
    uint32_t mask = 0x00ff00ff;
    for (uint32_t width = 8; width != 0; width /= 2, mask ^= mask << width) {
        const Value distance = b.u32(width);
        const Value lower = b.u32(mask);
        const Value down = b.iand(b.ushr(x, distance), lower);
        x = b.ior(down, b.ishl(b.iand(x, lower), distance));
    }
    return x;
}

Value expand_ldexp(Builder& b, Value x, Value exponent) {
    // Two factors, since one float cannot span the range from the least normal number to the greatest.
    const auto power_of_two = [&](Value power) {
        const Value biased = b.iadd(power, b.u32(127));
        return b.ishl(biased, b.u32(23));
    };
    exponent = b.imax(exponent, b.u32(uint32_t(-254))); // which makes a factor zero
    exponent = b.imin(exponent, b.u32(254));
    const Value half = b.ishr(exponent, b.u32(1));
    // The two factors must not be regrouped into one, which could overflow.
    const uint8_t outer_flags = b.alu_flags;
    b.alu_flags |= flag::exact;
    const Value scaled = b.fmul(x, power_of_two(half));
    const Value result = b.fmul(scaled, power_of_two(b.isub(exponent, half)));
    b.alu_flags = outer_flags;
    return result;
}

} // namespace tepui::nir

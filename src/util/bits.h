// Bit fields, alignment and reinterpretation.
#pragma once

#include <bit>
#include <cstdint>

namespace tepui {

constexpr float as_float(uint32_t bits) {
    return std::bit_cast<float>(bits);
}

constexpr uint32_t as_bits(float value) {
    return std::bit_cast<uint32_t>(value);
}

// `condition ? a : b` in a form that compilers vectorise even where `a` or `b` comes from float arithmetic.
constexpr uint32_t select_bits(bool condition, uint32_t a, uint32_t b) {
    return (a & -uint32_t(condition)) | (b & ~-uint32_t(condition));
}

// The lowest `width` bits, 0 to 64.
constexpr uint64_t low_mask(unsigned width) {
    return width >= 64 ? ~uint64_t{0} : (uint64_t{1} << width) - 1;
}

constexpr uint32_t get_field(uint64_t word, unsigned lowest, unsigned width) {
    return uint32_t((word >> lowest) & low_mask(width));
}

constexpr int64_t sign_extend(uint64_t value, unsigned width) {
    return int64_t(value << (64 - width)) >> (64 - width);
}

constexpr uint32_t reverse_bits(uint32_t x) {
    x = (x >> 1 & 0x55555555) | (x & 0x55555555) << 1;
    x = (x >> 2 & 0x33333333) | (x & 0x33333333) << 2;
    x = (x >> 4 & 0x0f0f0f0f) | (x & 0x0f0f0f0f) << 4;
    return __builtin_bswap32(x);
}

constexpr uint32_t divide_up(uint32_t value, uint32_t divisor) {
    return (value + divisor - 1) / divisor;
}

constexpr uint32_t align_up(uint32_t value, uint32_t alignment) {
    return divide_up(value, alignment) * alignment;
}

// Calls visit(index) for each set bit, lowest first.
template <typename Visit>
constexpr void for_each_bit(uint64_t mask, Visit visit) {
    for (; mask != 0; mask &= mask - 1)
        visit(unsigned(std::countr_zero(mask)));
}

} // namespace tepui

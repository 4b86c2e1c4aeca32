// ETC2 and EAC, as the Khronos Data Format Specification defines them. A block has 4 by 4 texels in one or two
// big-endian words of 64 bits, and numbers its texels column by column.
#include <algorithm>
#include <cstring>

#include "runtime/compressed.h"
#include "util/bits.h"

namespace tepui::runtime {
namespace {

using Rgb = std::array<int, 3>;
using Rgba8 = std::array<uint8_t, 4>;

struct Etc2Word {
    explicit Etc2Word(const uint8_t* bytes) {
        for (unsigned i = 0; i < 8; ++i)
            word = word << 8 | bytes[i];
    }

    int bits(unsigned highest, unsigned lowest) const { return int(get_field(word, lowest, highest - lowest + 1)); }
    int bit(unsigned position) const { return bits(position, position); }

    uint64_t word = 0;
};

// Fills 8 bits by repeating the highest ones.
int widen_to_byte(int value, unsigned width) {
    return value << (8 - width) | value >> (2 * width - 8);
}

Rgb from_nibbles(const Rgb& color) {
    return {color[0] * 17, color[1] * 17, color[2] * 17};
}

Rgba8 brightened(const Rgb& base, int step) {
    Rgba8 color{0, 0, 0, 255};
    for (unsigned i = 0; i < 3; ++i)
        color[i] = uint8_t(std::clamp(base[i] + step, 0, 255));
    return color;
}

// The T and H modes paint with four colours, which lie on or at this distance from two base colours.
constexpr int paint_distances[] = {3, 6, 11, 16, 23, 32, 41, 64};

Rgba8 decode_t_mode(const Etc2Word& w, int index) {
    if (index == 0)
        return brightened(from_nibbles({w.bits(60, 59) << 2 | w.bits(57, 56), w.bits(55, 52), w.bits(51, 48)}), 0);
    const int distance = paint_distances[w.bits(35, 34) << 1 | w.bit(32)];
    return brightened(from_nibbles({w.bits(47, 44), w.bits(43, 40), w.bits(39, 36)}), (2 - index) * distance);
}

Rgba8 decode_h_mode(const Etc2Word& w, int index) {
    const Rgb first{w.bits(62, 59), w.bits(58, 56) << 1 | w.bit(52), w.bit(51) << 3 | w.bits(49, 47)};
    const Rgb second{w.bits(46, 43), w.bits(42, 39), w.bits(38, 35)};
    // The order of the two colours holds the distance's last bit.
    const int distance = paint_distances[w.bit(34) << 2 | w.bit(32) << 1 | (first >= second ? 1 : 0)];
    return brightened(from_nibbles(index < 2 ? first : second), index % 2 == 0 ? distance : -distance);
}

Rgba8 decode_planar_mode(const Etc2Word& w, int x, int y) {
    const Rgb origin{w.bits(62, 57), w.bit(56) << 6 | w.bits(54, 49),
                     w.bit(48) << 5 | w.bits(44, 43) << 3 | w.bits(41, 39)};
    const Rgb right{w.bits(38, 34) << 1 | w.bit(32), w.bits(31, 25), w.bits(24, 19)};
    const Rgb below{w.bits(18, 13), w.bits(12, 6), w.bits(5, 0)};
    Rgb color;
    for (unsigned i = 0; i < 3; ++i) {
        const auto byte = [&](const Rgb& corner) { return widen_to_byte(corner[i], i == 1 ? 7 : 6); };
        color[i] = (x * byte(right) + y * byte(below) + (4 - x - y) * byte(origin) + 2) >> 2;
    }
    return brightened(color, 0);
}

// With punch-through alpha, bit 33 says whether the block is opaque, and the colours are always differential.
template <bool punch_through>
Rgba8 decode_etc2_color(const uint8_t* block, unsigned x, unsigned y) {
    const Etc2Word w(block);
    const bool differential = punch_through || w.bit(33) != 0;
    const bool has_holes = punch_through && w.bit(33) == 0;
    const int index = w.bit(16 + x * 4 + y) << 1 | w.bit(x * 4 + y);
    const bool in_second_half = (w.bit(32) != 0 ? y : x) >= 2;

    // A differential channel that overflows selects another mode: red T, green H, blue planar.
    Rgb base;
    unsigned overflowing = 3;
    for (unsigned i = 3; i-- != 0;) {
        const int byte = w.bits(63 - 8 * i, 56 - 8 * i);
        const int moved = (byte >> 3) + int(sign_extend(byte, 3));
        if (!differential)
            base[i] = widen_to_byte(in_second_half ? byte & 15 : byte >> 4, 4);
        else if (moved < 0 || moved > 31)
            overflowing = i;
        else
            base[i] = widen_to_byte(in_second_half ? moved : byte >> 3, 5);
    }
    if (overflowing == 2)
        return decode_planar_mode(w, int(x), int(y));
    if (has_holes && index == 2)
        return {};
    if (overflowing < 2)
        return overflowing == 0 ? decode_t_mode(w, index) : decode_h_mode(w, index);

    constexpr int steps[8][2] = {{2, 8}, {5, 17}, {9, 29}, {13, 42}, {18, 60}, {24, 80}, {33, 106}, {47, 183}};
    const int step = has_holes && index == 0 ? 0 : steps[in_second_half ? w.bits(36, 34) : w.bits(39, 37)][index % 2];
    return brightened(base, index < 2 ? step : -step);
}

int eac_step(const Etc2Word& w, unsigned x, unsigned y) {
    // The steps down. Each step up is one shorter.
    constexpr int steps[16][4] = {{3, 6, 9, 15}, {3, 7, 10, 13}, {2, 5, 8, 13}, {2, 4, 6, 13},
                                  {3, 6, 8, 12}, {3, 7, 9, 11},  {4, 7, 8, 11}, {3, 5, 8, 11},
                                  {2, 6, 8, 10}, {2, 5, 8, 10},  {2, 4, 8, 10}, {2, 5, 7, 10},
                                  {3, 4, 7, 10}, {1, 2, 3, 10},  {4, 6, 8, 9},  {3, 5, 7, 9}};
    const unsigned highest = 47 - 3 * (x * 4 + y);
    const int index = w.bits(highest, highest - 2);
    const int step = steps[w.bits(51, 48)][index % 4];
    return index < 4 ? -step : step - 1;
}

Rgba8 decode_etc2_with_alpha(const uint8_t* block, unsigned x, unsigned y) {
    const Etc2Word w(block);
    Rgba8 color = decode_etc2_color<false>(block + 8, x, y);
    color[3] = uint8_t(std::clamp(w.bits(63, 56) + eac_step(w, x, y) * w.bits(55, 52), 0, 255));
    return color;
}

float decode_eac11(const uint8_t* block, unsigned x, unsigned y, bool is_signed) {
    const Etc2Word w(block);
    const int base = is_signed ? std::max(int(sign_extend(w.bits(63, 56), 8)), -127) * 8 : w.bits(63, 56) * 8 + 4;
    const int value = base + eac_step(w, x, y) * std::max(w.bits(55, 52) * 8, 1);
    const int most = is_signed ? 1023 : 2047;
    return float(std::clamp(value, is_signed ? -most : 0, most)) / float(most);
}

} // namespace

void decode_etc2_block(Format format, const uint8_t* block, uint8_t* texels) {
    const auto put = [&](const auto& value) {
        std::memcpy(texels, &value, sizeof value);
        texels += sizeof value;
    };
    for (unsigned y = 0; y < 4; ++y)
        for (unsigned x = 0; x < 4; ++x)
            switch (format.layout) {
            case Layout::Etc2Rgb8: put(decode_etc2_color<false>(block, x, y)); break;
            case Layout::Etc2Rgb8A1: put(decode_etc2_color<true>(block, x, y)); break;
            case Layout::Etc2Rgba8: put(decode_etc2_with_alpha(block, x, y)); break;
            default:
                for (unsigned i = 0; i < format.channels(); ++i)
                    put(decode_eac11(block + 8 * i, x, y, format.numeric == Numeric::Snorm));
            }
}

} // namespace tepui::runtime

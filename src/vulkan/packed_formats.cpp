// Formats whose channels are bit fields of one 16- or 32-bit word, and that every Vulkan device must sample.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "util/bits.h"
#include "vulkan/formats.h"

namespace tepui::vk {
namespace {

struct ChannelField {
    unsigned lowest = 0;
    unsigned width = 0; // 0 if the format lacks the channel
};
using ChannelFields = std::array<ChannelField, 4>; // red, green, blue, alpha

constexpr ChannelFields b4g4r4a4{{{4, 4}, {8, 4}, {12, 4}, {0, 4}}};
constexpr ChannelFields r5g6b5{{{11, 5}, {5, 6}, {0, 5}, {}}};
constexpr ChannelFields a1r5g5b5{{{10, 5}, {5, 5}, {0, 5}, {15, 1}}};

// A NaN becomes 0.
float clamp_from_zero(float value, float most) {
    return value > 0 ? std::min(value, most) : 0;
}

template <const ChannelFields& fields>
Color decode_unorm_fields(const uint8_t* block, unsigned, unsigned) {
    uint16_t word = 0;
    std::memcpy(&word, block, sizeof word);
    Color color{0, 0, 0, 1};
    for (unsigned i = 0; i < 4 && fields[i].width != 0; ++i)
        color[i] = float(get_field(word, fields[i].lowest, fields[i].width)) / float(low_mask(fields[i].width));
    return color;
}

template <const ChannelFields& fields>
uint32_t encode_unorm_fields(const Color& color) {
    uint32_t word = 0;
    for (unsigned i = 0; i < 4; ++i)
        word |= uint32_t(std::lrint(clamp_from_zero(color[i], 1) * float(low_mask(fields[i].width))))
                << fields[i].lowest;
    return word;
}

// Three mantissas of 9 bits, with no hidden one, and above them an exponent of 5 bits.
constexpr int shared_mantissa_bits = 9;
constexpr int shared_exponent_bias = 15 + shared_mantissa_bits;
constexpr float largest_shared_value = 0x1ffp7F;

Color decode_shared_exponent(const uint8_t* block, unsigned, unsigned) {
    uint32_t word = 0;
    std::memcpy(&word, block, sizeof word);
    const int exponent = int(word >> 3 * shared_mantissa_bits) - shared_exponent_bias;
    Color color{0, 0, 0, 1};
    for (unsigned i = 0; i < 3; ++i)
        color[i] = std::ldexp(float(get_field(word, i * shared_mantissa_bits, shared_mantissa_bits)), exponent);
    return color;
}

// Takes the least exponent at which the brightest channel fits.
uint32_t encode_shared_exponent(const Color& color) {
    int exponent = 0;
    const auto mantissa = [&](unsigned i) {
        const float value = clamp_from_zero(color[i], largest_shared_value);
        return uint64_t(std::llround(std::ldexp(value, shared_exponent_bias - exponent)));
    };
    while (std::max({mantissa(0), mantissa(1), mantissa(2)}) >> shared_mantissa_bits != 0)
        ++exponent;
    uint32_t word = exponent;
    for (unsigned i = 3; i-- != 0;)
        word = word << shared_mantissa_bits | uint32_t(mantissa(i));
    return word;
}

} // namespace

std::span<const Codec> packed_codecs() {
    constexpr runtime::Format floats{runtime::Layout::RGBA32, runtime::Numeric::Float};
    static constexpr Codec codecs[] = {
        {VK_FORMAT_B4G4R4A4_UNORM_PACK16, floats, true, 1, 2, decode_unorm_fields<b4g4r4a4>,
         encode_unorm_fields<b4g4r4a4>},
        {VK_FORMAT_R5G6B5_UNORM_PACK16, floats, false, 1, 2, decode_unorm_fields<r5g6b5>, encode_unorm_fields<r5g6b5>},
        {VK_FORMAT_A1R5G5B5_UNORM_PACK16, floats, true, 1, 2, decode_unorm_fields<a1r5g5b5>,
         encode_unorm_fields<a1r5g5b5>},
        {VK_FORMAT_E5B9G9R9_UFLOAT_PACK32, floats, false, 1, 4, decode_shared_exponent, encode_shared_exponent},
    };
    return codecs;
}

} // namespace tepui::vk

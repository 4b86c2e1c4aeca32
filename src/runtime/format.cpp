// Converts texels between their bytes and a shader's words. One table gives the widths of each layout's channels.
// RGBA8, the format of most framebuffers, has a fast path.
#include "runtime/format.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "util/bits.h"
#include "util/half.h"

namespace tepui::runtime {

namespace {

struct LayoutInfo {
    uint8_t bytes;
    uint8_t channels;
    std::array<uint8_t, 4> bits;
};

constexpr LayoutInfo layouts[] = {
    {1, 1, {8}},      {2, 2, {8, 8}},        {3, 3, {8, 8, 8}},         {4, 4, {8, 8, 8, 8}},     {4, 4, {8, 8, 8, 8}},
    {2, 1, {16}},     {4, 2, {16, 16}},      {6, 3, {16, 16, 16}},      {8, 4, {16, 16, 16, 16}}, {4, 1, {32}},
    {8, 2, {32, 32}}, {12, 3, {32, 32, 32}}, {16, 4, {32, 32, 32, 32}}, {4, 4, {10, 10, 10, 2}},  {4, 3, {11, 11, 10}},
    {4, 1, {24}},
};

double srgb_to_linear(double x) {
    return x <= 0.04045 ? x / 12.92 : std::pow((x + 0.055) / 1.055, 2.4);
}

double linear_to_srgb(double x) {
    return x <= 0.0031308 ? x * 12.92 : 1.055 * std::pow(x, 1 / 2.4) - 0.055;
}

// NaN becomes 0.
double clamp_channel(uint32_t bits, double least) {
    const double x = as_float(bits);
    return std::isnan(x) ? 0 : std::clamp(x, least, 1.0);
}

uint32_t decode_channel(uint32_t raw, unsigned bits, Numeric numeric) {
    const auto most = double(low_mask(bits));
    switch (numeric) {
    case Numeric::Unorm: return as_bits(float(raw / most));
    case Numeric::Srgb: return as_bits(float(srgb_to_linear(raw / most)));
    case Numeric::Snorm: return as_bits(float(std::max(-1.0, double(sign_extend(raw, bits)) / low_mask(bits - 1))));
    case Numeric::Uint: return raw;
    case Numeric::Sint: return uint32_t(sign_extend(raw, bits));
    case Numeric::Float: break;
    }
    // The 10- and 11-bit floats are halves without the sign and the lowest bits.
    return bits == 32 ? raw : as_bits(half_to_float(uint16_t(bits == 16 ? raw : raw << (15 - bits))));
}

uint32_t encode_channel(uint32_t value, unsigned bits, Numeric numeric) {
    const uint64_t most = low_mask(bits);
    const auto most_signed = int64_t(most / 2);
    switch (numeric) {
    case Numeric::Unorm: return uint32_t(std::llrint(clamp_channel(value, 0) * most));
    case Numeric::Srgb: return uint32_t(std::llrint(linear_to_srgb(clamp_channel(value, 0)) * most));
    case Numeric::Snorm: return uint32_t(std::llrint(clamp_channel(value, -1) * most_signed) & most);
    case Numeric::Uint: return uint32_t(std::min<uint64_t>(value, most));
    case Numeric::Sint: return uint32_t(std::clamp<int64_t>(int32_t(value), -most_signed - 1, most_signed) & most);
    case Numeric::Float: break;
    }
    if (bits == 32)
        return value;
    if (bits == 16)
        return float_to_half(as_float(value));
    return as_float(value) < 0 ? 0 : (float_to_half_toward_zero(as_float(value)) & 0x7fff) >> (15 - bits);
}

Numeric numeric_of_channel(Numeric numeric, unsigned channel) {
    return numeric == Numeric::Srgb && channel == 3 ? Numeric::Unorm : numeric;
}

unsigned component_of_channel(Layout layout, unsigned channel) {
    return layout == Layout::BGRA8 && channel < 3 ? 2 - channel : channel;
}

} // namespace

unsigned Format::bytes() const {
    return layouts[unsigned(layout)].bytes;
}

unsigned Format::channels() const {
    return layouts[unsigned(layout)].channels;
}

Texel Format::decode(const uint8_t* from) const {
    Texel texel{0, 0, 0, one()};
    if (*this == Format{}) {
        for (unsigned i = 0; i < 4; ++i)
            texel[i] = as_bits(float(from[i]) / 255);
        return texel;
    }
    const LayoutInfo& info = layouts[unsigned(layout)];
    uint32_t words[4] = {};
    std::memcpy(words, from, info.bytes);
    for (unsigned i = 0, at = 0; i < info.channels; at += info.bits[i++])
        texel[component_of_channel(layout, i)] = decode_channel(get_field(words[at / 32], at % 32, info.bits[i]),
                                                                info.bits[i], numeric_of_channel(numeric, i));
    return texel;
}

void Format::encode(const Texel& texel, uint8_t* to) const {
    if (*this == Format{}) {
        for (unsigned i = 0; i < 4; ++i)
            to[i] = uint8_t(std::lrint(clamp_channel(texel[i], 0) * 255));
        return;
    }
    const LayoutInfo& info = layouts[unsigned(layout)];
    uint32_t words[4] = {};
    for (unsigned i = 0, at = 0; i < info.channels; at += info.bits[i++])
        words[at / 32] |=
            encode_channel(texel[component_of_channel(layout, i)], info.bits[i], numeric_of_channel(numeric, i))
            << at % 32;
    std::memcpy(to, words, info.bytes);
}

} // namespace tepui::runtime

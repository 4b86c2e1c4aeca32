// Converts texels between their bytes and a shader's words. One table gives the place of each layout's channels.
#include "runtime/format.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/format_lanes.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::runtime {

namespace {

// Red first, with no gaps.
constexpr LayoutInfo in_order(uint8_t r, uint8_t g = 0, uint8_t b = 0, uint8_t a = 0) {
    return {uint8_t((r + g + b + a) / 8), {r, g, b, a}, {0, r, uint8_t(r + g), uint8_t(r + g + b)}};
}

constexpr LayoutInfo astc_layout(uint8_t width, uint8_t height) {
    return {16, {8, 8, 8, 8}, {}, width, height};
}

} // namespace

// In the order of Layout.
constexpr LayoutInfo layout_infos[] = {
    in_order(8),
    in_order(8, 8),
    in_order(8, 8, 8),
    in_order(8, 8, 8, 8),
    {4, {8, 8, 8, 8}, {16, 8, 0, 24}}, // BGRA8
    in_order(16),
    in_order(16, 16),
    in_order(16, 16, 16),
    in_order(16, 16, 16, 16),
    in_order(32),
    in_order(32, 32),
    in_order(32, 32, 32),
    in_order(32, 32, 32, 32),
    in_order(10, 10, 10, 2),
    in_order(11, 11, 10),
    {4, {24}, {0}}, // R24X8
    {4, {24}, {8}}, // X8R24
    {2, {5, 6, 5}, {11, 5, 0}}, // B5G6R5
    {2, {5, 5, 5, 1}, {11, 6, 1, 0}}, // A1BGR5
    in_order(5, 5, 5, 1),
    {2, {5, 5, 5, 1}, {10, 5, 0, 15}}, // BGR5A1
    {2, {4, 4, 4, 4}, {12, 8, 4, 0}}, // ABGR4
    {2, {4, 4, 4, 4}, {4, 8, 12, 0}}, // ARGB4
    in_order(5, 6, 5),
    in_order(1, 5, 5, 5),
    in_order(4, 4, 4, 4),
    in_order(4, 4),
    in_order(2, 10, 10, 10),
    in_order(24, 8),
    in_order(8, 24),
    {4, {8, 8, 8, 8}, {24, 16, 8, 0}}, // ABGR8
    {4, {8, 8, 8, 8}, {8, 16, 24, 0}}, // ARGB8
    {4, {10, 10, 10, 2}, {20, 10, 0, 30}}, // BGR10A2
    {2, {4, 4, 4, 4}, {8, 4, 0, 12}}, // BGRA4
    in_order(0, 0, 0, 8),
    {2, {5, 5, 5, 1}, {1, 6, 11, 0}}, // A1RGB5
    {4, {9, 9, 9}, {0, 9, 18}}, // RGB9E5
    {8, {8, 8, 8}, {}, 4, 4}, // Etc2Rgb8
    {8, {8, 8, 8, 1}, {}, 4, 4}, // Etc2Rgb8A1
    {16, {8, 8, 8, 8}, {}, 4, 4}, // Etc2Rgba8
    {8, {11}, {}, 4, 4}, // EacR11
    {16, {11, 11}, {}, 4, 4}, // EacRg11
    {4, {8, 8, 8}, {}, 2, 1}, // GBGR8
    {4, {8, 8, 8}, {}, 2, 1}, // BGRG8
    {8, {8, 8, 8, 1}, {}, 4, 4}, // Bc1
    {16, {8, 8, 8, 4}, {}, 4, 4}, // Bc2
    {16, {8, 8, 8, 8}, {}, 4, 4}, // Bc3
    {8, {8}, {}, 4, 4}, // Bc4
    {16, {8, 8}, {}, 4, 4}, // Bc5
    {16, {16, 16, 16}, {}, 4, 4}, // Bc6
    {16, {16, 16, 16}, {}, 4, 4}, // Bc6Signed
    {16, {8, 8, 8, 8}, {}, 4, 4}, // Bc7
    astc_layout(4, 4),
    astc_layout(5, 4),
    astc_layout(5, 5),
    astc_layout(6, 5),
    astc_layout(6, 6),
    astc_layout(8, 5),
    astc_layout(8, 6),
    astc_layout(8, 8),
    astc_layout(10, 5),
    astc_layout(10, 6),
    astc_layout(10, 8),
    astc_layout(10, 10),
    astc_layout(12, 10),
    astc_layout(12, 12),
};
static_assert(std::size(layout_infos) == unsigned(Layout::Astc12x12) + 1);

namespace {

// Every sRGB channel has 8 bits, so both directions are look-ups.
struct SrgbTables {
    SrgbTables() {
        const auto linear = [](double x) { return x <= 0.04045 ? x / 12.92 : std::pow((x + 0.055) / 1.055, 2.4); };
        for (unsigned code = 0; code < 256; ++code) {
            values[code] = as_bits(float(linear(code / 255.0)));
            thresholds[code] = linear((code - 0.5) / 255);
        }
    }

    // A NaN becomes 0.
    uint32_t encode(float value) const {
        uint32_t code = 0;
        for (uint32_t step = 128; step != 0; step /= 2)
            code += value >= thresholds[code + step] ? step : 0;
        return code;
    }

    std::array<uint32_t, 256> values;
    std::array<double, 256> thresholds; // the least value that rounds to each code
};

const SrgbTables& srgb_tables() {
    static const SrgbTables tables;
    return tables;
}

// Three mantissas of 9 bits, with no hidden one, and above them an exponent of 5 bits.
constexpr int shared_mantissa_bits = 9;
constexpr int shared_exponent_bias = 15 + shared_mantissa_bits;

// A NaN becomes 0.
float clamp_channel(uint32_t bits, float least, float most = 1) {
    const float x = as_float(bits);
    return std::min(std::max(std::isnan(x) ? 0 : x, least), most);
}

// Rounds to nearest even: the sum has no room for a fraction, and its lowest bits are the integer.
uint32_t round_channel(double x) {
    return uint32_t(std::bit_cast<uint64_t>(x + 0x1.8p52));
}

// Takes the least exponent at which the brightest channel fits.
uint32_t encode_shared_exponent(const Texel& texel) {
    int exponent = 0;
    const auto mantissa = [&](unsigned i) {
        const float value = clamp_channel(texel[i], 0, 0x1ffp7F);
        return uint64_t(std::llround(std::ldexp(value, shared_exponent_bias - exponent)));
    };
    while (std::max({mantissa(0), mantissa(1), mantissa(2)}) >> shared_mantissa_bits != 0)
        ++exponent;
    uint32_t word = exponent;
    for (unsigned i = 3; i-- != 0;)
        word = word << shared_mantissa_bits | uint32_t(mantissa(i));
    return word;
}

Numeric numeric_of_channel(Numeric numeric, unsigned channel) {
    return numeric == Numeric::Srgb && channel == 3 ? Numeric::Unorm : numeric;
}

template <size_t N>
void decode_channel(Format format, unsigned channel, const uint32_t* __restrict words, uint32_t* __restrict values) {
    const unsigned bits = format.info().bits[channel], lowest = format.info().lowest[channel] % 32;
    const auto most = uint32_t(low_mask(bits));
    const auto each = [&](auto convert) {
        for (unsigned lane = 0; lane < N; ++lane)
            values[lane] = convert(words[lane]);
    };
    const auto field = [=](uint32_t word) { return word >> lowest & most; };
    const auto signed_field = [=](uint32_t word) { return int32_t(word << (32 - lowest - bits)) >> (32 - bits); };
    switch (numeric_of_channel(format.numeric, channel)) {
    case Numeric::Unorm:
        if (bits == 32)
            return each([=](uint32_t word) { return as_bits(float(word / double(most))); });
        return each([=](uint32_t word) { return as_bits(float(int32_t(field(word))) / float(most)); });
    case Numeric::Snorm:
        return each([=](uint32_t word) {
            const auto one = int32_t(most / 2);
            return as_bits(float(std::max(signed_field(word), -one)) / float(one));
        });
    case Numeric::Srgb:
        return each([=, &tables = srgb_tables()](uint32_t word) { return tables.values[uint8_t(field(word))]; });
    case Numeric::Uint: return each(field);
    case Numeric::Sint: return each(signed_field);
    case Numeric::Uscaled: return each([=](uint32_t word) { return as_bits(float(field(word))); });
    case Numeric::Sscaled: return each([=](uint32_t word) { return as_bits(float(signed_field(word))); });
    case Numeric::Float: break;
    }
    if (bits == 32)
        return each(field);
    if (format.layout == Layout::RGB9E5)
        return each([=](uint32_t word) {
            const uint32_t exponent = (word >> 3 * shared_mantissa_bits) + 127 - shared_exponent_bias;
            return as_bits(float(int32_t(field(word))) * as_float(exponent << 23));
        });
    // The 10- and 11-bit floats are halves without the sign and the lowest bits.
    const unsigned missing = bits == 16 ? 0 : 15 - bits;
    each([=](uint32_t word) { return as_bits(half_to_float(uint16_t(field(word) << missing))); });
}

template <size_t N>
void encode_channel(Format format, unsigned channel, const uint32_t* __restrict values, uint32_t* __restrict words) {
    const unsigned bits = format.info().bits[channel], lowest = format.info().lowest[channel] % 32;
    const auto most = uint32_t(low_mask(bits));
    const auto most_signed = int32_t(most / 2);
    const auto each = [&](auto convert) {
        for (unsigned lane = 0; lane < N; ++lane)
            words[lane] |= (uint32_t(convert(values[lane])) & most) << lowest;
    };
    switch (numeric_of_channel(format.numeric, channel)) {
    case Numeric::Unorm: return each([=](uint32_t x) { return round_channel(clamp_channel(x, 0) * double(most)); });
    case Numeric::Snorm:
        return each([=](uint32_t x) { return round_channel(clamp_channel(x, -1) * double(most_signed)); });
    case Numeric::Srgb: return each([&tables = srgb_tables()](uint32_t x) { return tables.encode(as_float(x)); });
    case Numeric::Uint: return each([=](uint32_t x) { return std::min(x, most); });
    case Numeric::Sint: return each([=](uint32_t x) { return std::clamp(int32_t(x), -most_signed - 1, most_signed); });
    case Numeric::Uscaled: return each([=](uint32_t x) { return round_channel(clamp_channel(x, 0, float(most))); });
    case Numeric::Sscaled:
        return each(
            [=](uint32_t x) { return round_channel(clamp_channel(x, float(-most_signed - 1), float(most_signed))); });
    case Numeric::Float: break;
    }
    if (bits == 32)
        return each([](uint32_t x) { return x; });
    if (bits == 16)
        return each([](uint32_t x) { return float_to_half(as_float(x)); });
    each([=](uint32_t x) {
        return as_float(x) < 0 ? 0 : (float_to_half_toward_zero(as_float(x)) & 0x7fff) >> (15 - bits);
    });
}

template <size_t N>
void decode_texels(Format format, const uint8_t* from, std::span<Texel> texels) {
    TexelLanes<N> stored{}, channels;
    for (size_t first = 0; first < texels.size(); first += N) {
        const auto count = unsigned(std::min<size_t>(N, texels.size() - first));
        with_texel_size(format.bytes(), [&](auto bytes) {
            for (unsigned lane = 0; lane < count; ++lane)
                load_lane<bytes(), N>(from + (first + lane) * bytes(), stored, lane);
        });
        decode_lanes<N>(format, stored, channels);
        for (unsigned lane = 0; lane < count; ++lane)
            texels[first + lane] = texel_of_lane<N>(channels, lane);
    }
}

template <size_t N>
void encode_texels(Format format, std::span<const Texel> texels, uint8_t* to) {
    TexelLanes<N> channels{}, stored;
    for (size_t first = 0; first < texels.size(); first += N) {
        const auto count = unsigned(std::min<size_t>(N, texels.size() - first));
        for (unsigned lane = 0; lane < count; ++lane)
            set_lane<N>(channels, lane, texels[first + lane]);
        encode_lanes<N>(format, channels, stored);
        with_texel_size(format.bytes(), [&](auto bytes) {
            for (unsigned lane = 0; lane < count; ++lane)
                std::memcpy(to + (first + lane) * bytes(), texel_of_lane<N>(stored, lane).data(), bytes());
        });
    }
}

} // namespace

template <size_t N>
void decode_lanes(Format format, const TexelLanes<N>& stored, TexelLanes<N>& channels) {
    TEPUI_CHECK(!format.is_compressed());
    const LayoutInfo& info = format.info();
    across_lanes<N>([&] {
        for (unsigned i = 0; i < 4; ++i) {
            if (info.bits[i] != 0)
                decode_channel<N>(format, i, stored[info.lowest[i] / 32].data(), channels[i].data());
            else
                channels[i].fill(i == 3 ? format.one() : 0);
        }
    });
}

template <size_t N>
void encode_lanes(Format format, const TexelLanes<N>& channels, TexelLanes<N>& stored) {
    if (format.is_compressed())
        fail(ErrorKind::Unsupported, "the texels of a compressed image cannot be written");
    stored = {};
    if (format.layout == Layout::RGB9E5) {
        for (unsigned lane = 0; lane < N; ++lane)
            stored[0][lane] = encode_shared_exponent(texel_of_lane<N>(channels, lane));
        return;
    }
    across_lanes<N>([&] {
        for (unsigned i = 0; i < format.channels(); ++i)
            encode_channel<N>(format, i, channels[i].data(), stored[format.info().lowest[i] / 32].data());
    });
}

template void decode_lanes<1>(Format, const TexelLanes<1>&, TexelLanes<1>&);
template void decode_lanes<batch_lanes>(Format, const TexelLanes<batch_lanes>&, TexelLanes<batch_lanes>&);
template void encode_lanes<batch_lanes>(Format, const TexelLanes<batch_lanes>&, TexelLanes<batch_lanes>&);

unsigned Format::channels() const {
    const std::array<uint8_t, 4>& bits = info().bits;
    return bits[3] != 0 ? 4 : bits[2] != 0 ? 3 : bits[1] != 0 ? 2 : 1;
}

Texel Format::decode(const uint8_t* from) const {
    Texel texel;
    decode_texels<1>(*this, from, {&texel, 1});
    return texel;
}

void Format::encode(const Texel& texel, uint8_t* to) const {
    encode_texels<1>(*this, {&texel, 1}, to);
}

void Format::decode(const uint8_t* from, std::span<Texel> texels) const {
    decode_texels<batch_lanes>(*this, from, texels);
}

void Format::encode(std::span<const Texel> texels, uint8_t* to) const {
    encode_texels<batch_lanes>(*this, texels, to);
}

} // namespace tepui::runtime

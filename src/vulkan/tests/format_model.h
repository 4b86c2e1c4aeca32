// What the bits of a texel mean, worked out from the name of its Vulkan format and sharing nothing with the driver.
#pragma once

#include <cmath>
#include <utility>

#include "util/bits.h"
#include "util/half.h"
#include "util/text.h"
#include "vulkan/tests/fixture.h"

namespace tepui::vk::testing {

inline constexpr uint32_t tested_texels = 4;

class FormatModel {
public:
    explicit FormatModel(const std::string& name) {
        const std::vector<std::string_view> parts = split(name, '_');
        numeric_ = parts[1];
        for (const char character : parts[0])
            if (std::isdigit(character) != 0)
                channels_.back().bits = channels_.back().bits * 10 + (character - '0');
            else
                channels_.push_back({character, 0});
        // A packed format is named from its highest bit down.
        if (parts.size() == 3)
            std::reverse(channels_.begin(), channels_.end());
        for (Channel& each : channels_)
            each.lowest = std::exchange(texel_bits_, texel_bits_ + each.bits);
    }

    bool is_integer() const { return numeric_ == "UINT" || numeric_ == "SINT"; }
    const char* glsl_prefix() const { return numeric_ == "UINT" ? "u" : numeric_ == "SINT" ? "i" : ""; }
    size_t words() const { return tested_texels * texel_bits_ / 32; }

    // Empty if GLSL has no name for the format.
    std::string glsl_qualifier() const {
        std::string letters;
        for (const Channel& channel : channels_)
            letters += char(std::tolower(channel.letter));
        if (!std::string_view("rgba").starts_with(letters))
            return "";
        if (numeric_ == "UFLOAT")
            return "r11f_g11f_b10f";
        const char* suffix = numeric_ == "UNORM"    ? ""
                             : numeric_ == "SNORM"  ? "_snorm"
                             : numeric_ == "SFLOAT" ? "f"
                             : numeric_ == "UINT"   ? "ui"
                                                    : "i";
        return (channels_[0].bits == 10 ? "rgb10_a2" : letters + std::to_string(channels_[0].bits)) + suffix;
    }

    // The first two texels have the format's extremes, and the others arbitrary bits. All floats are normal.
    Words sample_texels() const {
        Words raw(words());
        for (uint32_t texel = 0, seed = 1; texel < tested_texels; ++texel) {
            for (const Channel& channel : channels_) {
                const uint32_t top = 1U << (channel.bits - 1), all = low_mask(channel.bits);
                seed = seed * 0x9e3779b9 + 12345;
                const bool is_signed = numeric_ == "SINT" || numeric_ == "SNORM";
                uint32_t bits =
                    texel < 2 ? (texel == 0 ? all : 0) ^ (is_signed ? top : 0) : seed >> (32 - channel.bits);
                if (numeric_.ends_with("FLOAT"))
                    bits = normal_float(bits, channel);
                const unsigned at = texel * texel_bits_ + channel.lowest;
                raw[at / 32] |= bits << at % 32;
            }
        }
        return raw;
    }

    // Four values for each texel.
    std::vector<double> decode(const Words& raw) const {
        std::vector<double> values;
        for (uint32_t texel = 0; texel < tested_texels; ++texel) {
            const auto bits_of_channel = [&](const Channel& channel) {
                const unsigned at = texel * texel_bits_ + channel.lowest;
                return get_field(raw[at / 32], at % 32, channel.bits);
            };
            std::array<double, 4> color{0, 0, 0, 1};
            for (const Channel& channel : channels_)
                if (channels_.back().letter != 'E')
                    color[std::string_view("RGBAD").find(channel.letter) % 4] =
                        value_of(bits_of_channel(channel), channel);
                else if (channel.letter != 'E')
                    color[channel.lowest / 9] =
                        std::ldexp(bits_of_channel(channel), int(bits_of_channel(channels_.back())) - 24);
            values.insert(values.end(), color.begin(), color.end());
        }
        return values;
    }

    std::vector<double> from_shader(std::span<const uint32_t> words) const {
        std::vector<double> values;
        for (const uint32_t word : words)
            values.push_back(numeric_ == "UINT"   ? double(word)
                             : numeric_ == "SINT" ? double(int32_t(word))
                                                  : double(as_float(word)));
        return values;
    }

    Words for_shader(const std::vector<double>& values) const {
        Words words;
        for (const double value : values)
            words.push_back(is_integer() ? uint32_t(int64_t(value)) : as_bits(float(value)));
        return words;
    }

    // Integers must be equal, and other values within a float's rounding.
    ::testing::AssertionResult agree(const std::vector<double>& got, const std::vector<double>& expected) const {
        for (size_t i = 0; i < expected.size(); ++i)
            if (!(std::abs(got[i] - expected[i]) <= (is_integer() ? 0 : 1e-6 * std::abs(expected[i]))))
                return ::testing::AssertionFailure() << "value " << i << " is " << got[i] << ", not " << expected[i];
        return ::testing::AssertionSuccess();
    }

private:
    struct Channel {
        char letter;
        unsigned bits;
        unsigned lowest = 0;
    };

    // The exponent's two highest bits become 01.
    uint32_t normal_float(uint32_t bits, const Channel& channel) const {
        const unsigned top = channel.bits - (numeric_ == "SFLOAT" ? 2 : 1);
        return channel.bits == 9 ? bits : (bits & ~(1U << top)) | 1U << (top - 1);
    }

    double value_of(uint32_t bits, const Channel& channel) const {
        const double unorm = bits / double(low_mask(channel.bits));
        if (numeric_ == "SRGB" && channel.letter != 'A')
            return unorm <= 0.04045 ? unorm / 12.92 : std::pow((unorm + 0.055) / 1.055, 2.4);
        if (numeric_ == "SNORM")
            return std::max(double(sign_extend(bits, channel.bits)) / double(low_mask(channel.bits - 1)), -1.0);
        if (is_integer())
            return numeric_ == "UINT" ? double(bits) : double(sign_extend(bits, channel.bits));
        if (numeric_.ends_with("FLOAT"))
            return channel.bits == 32 ? as_float(bits)
                                      : half_to_float(channel.bits == 16 ? bits : bits << (15 - channel.bits));
        return unorm;
    }

    std::string numeric_;
    std::vector<Channel> channels_;
    unsigned texel_bits_ = 0;
};

} // namespace tepui::vk::testing

// The table of texel formats, and for each the GLSL that turns a texel into integers and back without rounding.
#include "tools/fuzz/texels.h"

#include <cctype>

#include "util/bits.h"
#include "util/half.h"
#include "util/text.h"

namespace tepui::fuzz {

namespace {

// Those that a buffer can have come first.
constexpr size_t buffer_format_count = 30;
constexpr TexelFormat color_formats[] = {
    {"r32ui", Channel::Uint, 32},      {"rg32ui", Channel::Uint, 32},      {"rgba32ui", Channel::Uint, 32},
    {"r16ui", Channel::Uint, 16},      {"rg16ui", Channel::Uint, 16},      {"rgba16ui", Channel::Uint, 16},
    {"r8ui", Channel::Uint, 8},        {"rg8ui", Channel::Uint, 8},        {"rgba8ui", Channel::Uint, 8},
    {"r32i", Channel::Sint, 32},       {"rg32i", Channel::Sint, 32},       {"rgba32i", Channel::Sint, 32},
    {"r16i", Channel::Sint, 16},       {"rg16i", Channel::Sint, 16},       {"rgba16i", Channel::Sint, 16},
    {"r8i", Channel::Sint, 8},         {"rg8i", Channel::Sint, 8},         {"rgba8i", Channel::Sint, 8},
    {"r32f", Channel::Float, 32},      {"rg32f", Channel::Float, 32},      {"rgba32f", Channel::Float, 32},
    {"r16f", Channel::Float, 16},      {"rg16f", Channel::Float, 16},      {"rgba16f", Channel::Float, 16},
    {"r16", Channel::Unorm, 16},       {"rg16", Channel::Unorm, 16},       {"rgba16", Channel::Unorm, 16},
    {"r8", Channel::Unorm, 8},         {"rg8", Channel::Unorm, 8},         {"rgba8", Channel::Unorm, 8},
    {"r16_snorm", Channel::Snorm, 16}, {"rg16_snorm", Channel::Snorm, 16}, {"rgba16_snorm", Channel::Snorm, 16},
    {"r8_snorm", Channel::Snorm, 8},   {"rg8_snorm", Channel::Snorm, 8},   {"rgba8_snorm", Channel::Snorm, 8},
    {"rgb10_a2", Channel::Unorm, 10},  {"rgb10_a2ui", Channel::Uint, 10},  {"r11f_g11f_b10f", Channel::Float, 11},
};
constexpr TexelFormat depth_formats[] = {{"depth_component16", Channel::Depth, 16},
                                         {"depth_component24", Channel::Depth, 24},
                                         {"depth_component32f", Channel::Depth, 32}};

// A prime, so that no row, slice or level repeats its neighbour.
constexpr unsigned fill_period = 37;

// How many bits a whole number may have, if every channel of a float format is to hold it.
unsigned whole_bits(const TexelFormat& format) {
    return format.bits == 32 ? 22 : format.bits == 16 ? 11 : 6;
}

uint32_t random_texel_word(Random& random, const TexelFormat& format) {
    if (format.channel == Channel::Depth) {
        const uint32_t fifteenths = random.below(16);
        return format.bits == 32   ? as_bits(float(fifteenths) / 15)
               : format.bits == 24 ? fifteenths * 0x111111
                                   : (fifteenths | random.below(16) << 16) * 0x1111;
    }
    if (format.channel != Channel::Float)
        return random.word();
    const auto number = [&] { return float(random.below(size_t{1} << whole_bits(format))); };
    const auto half = [&] { return uint32_t{float_to_half(number())}; };
    if (format.bits == 11)
        return half() >> 4 | half() >> 4 << 11 | half() >> 5 << 22;
    const uint32_t signs = random.word();
    return format.bits == 32 ? as_bits(number()) | (signs & 0x80000000) : half() | half() << 16 | (signs & 0x80008000);
}

} // namespace

TexelFormat TexelFormat::any_color(Random& random, const Shape& shape) {
    return color_formats[random.below(shape.dim == ImageDim::Buffer ? buffer_format_count : std::size(color_formats))];
}

TexelFormat TexelFormat::any_depth(Random& random) {
    return random.pick(depth_formats);
}

std::string TexelFormat::gl_name() const {
    std::string text = "GL_";
    for (const char letter : std::string_view(name))
        text += char(std::toupper(letter));
    return text;
}

std::string TexelFormat::to_uints(const std::string& texel) const {
    const auto most = unsigned(low_mask(channel == Channel::Snorm ? bits - 1 : bits));
    switch (channel) {
    case Channel::Float: return "uvec4(ivec4(" + texel + "))";
    case Channel::Unorm: return fmt::format("uvec4({} * {}.0 + 0.5)", texel, most);
    case Channel::Snorm: return fmt::format("uvec4({} * {}.0 + {}.5)", texel, most, most);
    case Channel::Depth: return "uvec4(" + texel + " + 0.5)"; // of a comparison
    default: return "uvec4(" + texel + ")";
    }
}

std::string TexelFormat::from_uints(const std::string& uints) const {
    const auto most = unsigned(low_mask(bits));
    const std::string mask = bits == 10 ? "uvec4(1023, 1023, 1023, 3)" : fmt::format("{}u", most);
    switch (channel) {
    case Channel::Uint: return fmt::format("{} & {}", uints, mask);
    case Channel::Sint: return fmt::format("ivec4({}) >> {}", uints, 32 - bits);
    case Channel::Unorm: return fmt::format("vec4({} & {}) / vec4(uvec4({}))", uints, mask, mask);
    case Channel::Snorm: return fmt::format("(vec4({} % {}u) - {}.0) / {}.0", uints, most, most / 2, most / 2);
    default: return fmt::format("vec4({}vec4({}) >> {})", bits == 11 ? "u" : "i", uints, 32 - whole_bits(*this));
    }
}

std::string texture_commands(Random& random, unsigned unit, const Shape& shape, const TexelFormat& format,
                             unsigned levels, const std::array<unsigned, 3>& size) {
    std::string text = fmt::format("texture storage {} {} {} ({}", unit, shape.target, format.gl_name(), levels);
    for (unsigned i = 0; i < shape.axes + (shape.arrayed ? 1 : 0); ++i)
        append_format(text, " {}", size[i]);
    append_format(text, ")\ntexture fill {}", unit);
    for (unsigned i = 0; i < fill_period; ++i)
        append_format(text, " 0x{:x}", random_texel_word(random, format));
    return text + "\n";
}

std::string vector_type(const char* prefix, unsigned width) {
    if (width > 1)
        return fmt::format("{}vec{}", prefix, width);
    return *prefix == 'u' ? "uint" : *prefix == 'i' ? "int" : "float";
}

std::string vector_constant(const char* prefix, unsigned width, const std::array<int, 3>& numbers) {
    std::string text = vector_type(prefix, width);
    for (unsigned i = 0; i < width; ++i)
        append_format(text, "{}{}", i == 0 ? "(" : ", ", numbers[i]);
    return text + ")";
}

std::string padded_to_uints(const std::string& integers, unsigned width) {
    constexpr const char* padding[] = {"", ", 1, 2", ", 1", ""};
    return "uvec4(" + integers + padding[width - 1] + ")";
}

} // namespace tepui::fuzz

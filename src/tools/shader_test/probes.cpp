// Probes follow piglit's rules: colours are compared within a tolerance for each channel, integers exactly, and a
// relative position is rounded as piglit rounds it.
#include "tools/shader_test/probes.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "util/bits.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

bool is_long_integer(ValueType type) {
    return type.words == 2 && type.base != BaseType::Float;
}

// Its sign is exact, also for 64-bit integers and for equal infinities.
double component_difference(ValueType type, uint64_t a, uint64_t b) {
    if (is_long_integer(type))
        return (type.base == BaseType::Int ? int64_t(a) < int64_t(b) : a < b) ? -double(b - a) : double(a - b);
    const double x = component_as_number(type, a), y = component_as_number(type, b);
    return x == y ? 0 : x - y;
}

std::string print_component(ValueType type, uint64_t bits) {
    if (is_long_integer(type))
        return type.base == BaseType::Int ? std::to_string(int64_t(bits)) : std::to_string(bits);
    return fmt::format("{:.{}g}", component_as_number(type, bits), type.words == 2 ? 17 : 10);
}

class ColorProbe {
public:
    ColorProbe(const Command& command, const driver::Surface& surface, const std::array<float, 4>& tolerance)
        : surface_(surface), tolerance_(tolerance), exact_(command.has(form::integer)),
          channels_(command.has(form::rgb) ? 3 : 4),
          expected_(&command.numbers[command.verb == Verb::ProbeAll     ? 0
                                     : command.verb == Verb::ProbePixel ? 2
                                                                        : 4]) {
        if (exact_ != surface.format.is_integer())
            fail(ErrorKind::InvalidInput, "an integer framebuffer needs an integer probe, and the other way round");
    }

    // Only a pixel that differs from the one before it, in a row that differs from the one below, is decoded.
    std::string check(const PixelRect& rect) const {
        const size_t bytes = surface_.format.bytes(), row_bytes = rect.width * bytes;
        for (uint32_t y = rect.y; y < rect.y + rect.height; ++y) {
            const uint8_t* row = surface_.texel(rect.x, y);
            if (y != rect.y && std::memcmp(row, surface_.texel(rect.x, y - 1), row_bytes) == 0)
                continue;
            const bool even = std::memcmp(row, row + bytes, row_bytes - bytes) == 0;
            for (uint32_t i = 0; i < (even ? 1 : rect.width); ++i)
                if (const std::array<double, 4> color = observed(row + i * bytes); !matches(color))
                    return fmt::format("pixel ({}, {}) is {}, and {} was expected", rect.x + i, y, print(color.data()),
                                       print(expected_));
        }
        return {};
    }

private:
    std::array<double, 4> observed(const uint8_t* pixel) const {
        const runtime::Texel texel = surface_.format.decode(pixel);
        const BaseType type = !exact_                                             ? BaseType::Float
                              : surface_.format.numeric == runtime::Numeric::Sint ? BaseType::Int
                                                                                  : BaseType::Uint;
        std::array<double, 4> color{};
        std::transform(texel.begin(), texel.end(), color.begin(),
                       [&](uint32_t word) { return component_as_number({type}, word); });
        return color;
    }

    bool matches(const std::array<double, 4>& color) const {
        for (unsigned c = 0; c < channels_; ++c)
            if (!(exact_ ? color[c] == expected_[c]
                         : std::fabs(float(color[c]) - float(expected_[c])) <= tolerance_[c]))
                return false;
        return true;
    }

    std::string print(const double* color) const {
        std::string text;
        for (unsigned c = 0; c < channels_; ++c)
            append_format(text, fmt::runtime(exact_ ? "{}{:.0f}" : "{}{:.4g}"), c == 0 ? "(" : ", ", color[c]);
        return text + ")";
    }

    const driver::Surface& surface_;
    const std::array<float, 4>& tolerance_;
    bool exact_;
    unsigned channels_;
    const double* expected_;
};

} // namespace

bool probes_pixels(const Command& command) {
    return command.verb >= Verb::ProbePixel && command.verb <= Verb::ProbeDepth;
}

PixelRect probed_pixels(const Command& command, uint32_t width, uint32_t height) {
    if (command.verb == Verb::ProbeAll)
        return {0, 0, width, height};
    const bool relative = command.has(form::relative);
    const std::array<double, 2> limits{double(width), double(height)};
    std::array<double, 4> rect{0, 0, 1, 1};
    for (size_t i = 0; i < (command.verb == Verb::ProbeRect ? 4 : 2); ++i)
        rect[i] = std::trunc(relative ? float(command.numbers[i]) * float(limits[i % 2]) : command.numbers[i]);
    for (size_t axis = 0; axis < 2; ++axis) {
        if (relative && command.verb == Verb::ProbePixel)
            rect[axis] = std::min(rect[axis], limits[axis] - 1);
        if (rect[axis] < 0 || rect[axis + 2] < 1 || rect[axis] + rect[axis + 2] > limits[axis])
            fail(ErrorKind::InvalidInput, "the probe is empty, or reaches outside the {} by {} framebuffer", width,
                 height);
    }
    return {uint32_t(rect[0]), uint32_t(rect[1]), uint32_t(rect[2]), uint32_t(rect[3])};
}

std::string probe_pixels(const Command& command, const driver::Surface& surface,
                         const std::array<float, 4>& tolerance) {
    const PixelRect rect = probed_pixels(command, surface.width, surface.height);
    if (command.verb != Verb::ProbeDepth)
        return ColorProbe(command, surface, tolerance).check(rect);
    constexpr double depth_tolerance = 0.01;
    const float depth = as_float(surface.format.decode(surface.texel(rect.x, rect.y))[0]);
    if (std::fabs(depth - command.numbers[2]) < depth_tolerance)
        return {};
    return fmt::format("the depth at ({}, {}) is {:.4g}, and {:.4g} was expected", rect.x, rect.y, depth,
                       command.numbers[2]);
}

std::string probe_words(ValueType type, std::span<const uint8_t> observed, std::string_view comparison,
                        std::span<const uint32_t> expected, const std::array<float, 4>& tolerance) {
    // Bit 0 passes on less, bit 1 on equal and bit 2 on greater.
    constexpr Choice<unsigned> operators[] = {{"<", 1},  {"==", 2}, {"<=", 3}, {">", 4},
                                              {"!=", 5}, {">=", 6}, {"~=", 8}};
    const unsigned passing = choose(comparison, operators, "comparison");
    for (size_t i = 0; i < expected.size() / type.words; ++i) {
        const size_t bytes = size_t{4} * type.words;
        uint64_t got = 0, wanted = 0;
        std::memcpy(&got, &observed[bytes * i], bytes);
        std::memcpy(&wanted, &expected[type.words * i], bytes);
        const double difference = component_difference(type, got, wanted);
        const unsigned relation = (difference < 0    ? 1
                                   : difference == 0 ? 2
                                   : difference > 0  ? 4
                                                     : 0) |
                                  (std::fabs(difference) <= tolerance[i % 4] ? 8 : 0);
        // A NaN is unequal to everything.
        if ((relation & passing) == 0 && !(comparison == "!=" && std::isnan(difference)))
            return fmt::format("the buffer holds {}, and a value {} {} was expected", print_component(type, got),
                               comparison, print_component(type, wanted));
    }
    return {};
}

} // namespace tepui::shader_test

// A float is printed with the fewest digits that read back to the same value, so printed output can be given to
// --expect.
#include "tools/run/elements.h"

#include <charconv>
#include <cmath>
#include <cstring>

#include "compiler/nir/form/evaluate.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::tools {

namespace {

uint64_t element_bits(ElementType type, std::span<const uint8_t> buffer, size_t index) {
    uint64_t bits = 0;
    std::memcpy(&bits, &buffer[index * type.bytes], type.bytes);
    return bits;
}

std::optional<uint64_t> parse_element(ElementType type, std::string_view text) {
    const unsigned bits = 8 * type.bytes;
    if (type.base == BaseType::Float) {
        const std::optional<double> real = parse_float(text);
        return real ? std::optional(nir::float_to_bits(*real, bits)) : std::nullopt;
    }
    const std::optional<int64_t> whole = parse_integer(text);
    if (!whole)
        return std::nullopt;
    const bool fits = type.base == BaseType::Int ? sign_extend(*whole, bits) == *whole
                                                 : !text.starts_with('-') && uint64_t(*whole) <= low_mask(bits);
    return fits ? std::optional(uint64_t(*whole)) : std::nullopt;
}

} // namespace

std::optional<ElementType> ElementType::from_name(std::string_view name) {
    const std::string lower = to_lower(name);
    for (const BaseType base : {BaseType::Float, BaseType::Int, BaseType::Uint})
        for (const unsigned bytes : {1, 2, 4, 8})
            if (lower == fmt::format("{:c}{}", "fiu"[unsigned(base)], 8 * bytes) &&
                (base != BaseType::Float || bytes != 1))
                return ElementType{base, bytes};
    return std::nullopt;
}

std::optional<ElementType> ElementType::take_prefix(std::string_view& text) {
    const size_t colon = text.find(':');
    const std::optional<ElementType> type =
        colon == std::string_view::npos ? std::nullopt : from_name(text.substr(0, colon));
    if (type)
        text.remove_prefix(colon + 1);
    return type;
}

std::vector<uint8_t> ElementType::parse(std::string_view text) const {
    std::vector<uint8_t> buffer;
    for (const std::string_view number : split(text, ',')) {
        const std::optional<uint64_t> bits = parse_element(*this, trim(number));
        if (!bits)
            fail(ErrorKind::Usage, "'{}' is not a value of {:c}{}", number, "fiu"[unsigned(base)], 8 * bytes);
        for (unsigned i = 0; i < bytes; ++i)
            buffer.push_back(uint8_t(*bits >> 8 * i));
    }
    return buffer;
}

std::string ElementType::print(std::span<const uint8_t> buffer, size_t index) const {
    const uint64_t bits = element_bits(*this, buffer, index);
    if (base == BaseType::Float) {
        char text[32];
        return {text, bytes == 8 ? std::to_chars(text, std::end(text), std::bit_cast<double>(bits)).ptr
                                 : std::to_chars(text, std::end(text), nir::float_from_bits(bits, 8 * bytes)).ptr};
    }
    return base == BaseType::Int ? fmt::format("{}", sign_extend(bits, 8 * bytes)) : fmt::format("{}", bits);
}

std::string ElementType::compare(std::span<const uint8_t> actual, std::span<const uint8_t> expected,
                                 double tolerance) const {
    if (actual.size() != expected.size() || actual.size() % bytes != 0)
        return fmt::format("it has {} bytes, and {} were expected, in elements of {}", actual.size(), expected.size(),
                           bytes);
    const auto agree = [&](uint64_t a, uint64_t b) {
        if (a == b || base != BaseType::Float)
            return a == b;
        const auto got = nir::float_from_bits<double>(a, 8 * bytes),
                   wanted = nir::float_from_bits<double>(b, 8 * bytes);
        return std::isfinite(wanted) ? std::fabs(got - wanted) <= tolerance * (1 + std::fabs(wanted))
                                     : std::isnan(got) && std::isnan(wanted);
    };
    size_t wrong = 0, first = 0;
    for (size_t i = 0; i < actual.size() / bytes; ++i)
        if (!agree(element_bits(*this, actual, i), element_bits(*this, expected, i)) && wrong++ == 0)
            first = i;
    if (wrong == 0)
        return {};
    return fmt::format("{} of {} elements differ; element {} is {}, and {} was expected", wrong, actual.size() / bytes,
                       first, print(actual, first), print(expected, first));
}

} // namespace tepui::tools

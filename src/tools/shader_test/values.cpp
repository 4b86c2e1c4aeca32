// Numbers are read as piglit reads them with C's library, which allows suffixes and hexadecimal.
#include "tools/shader_test/values.h"

#include "util/bits.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

// Signed or unsigned.
uint64_t parse_64_bit_integer(std::string_view text) {
    const bool negative = text.starts_with('-');
    std::string_view digits = text.substr(negative || text.starts_with('+') ? 1 : 0);
    digits = digits.substr(0, digits.find_last_not_of("uUlL") + 1);
    const bool hexadecimal = digits.starts_with("0x");
    uint64_t magnitude = 0;
    const auto [end, error] = std::from_chars(digits.data() + (hexadecimal ? 2 : 0), digits.data() + digits.size(),
                                              magnitude, hexadecimal ? 16 : 10);
    if (error != std::errc() || end != digits.data() + digits.size() || (negative && magnitude > uint64_t{1} << 63))
        fail(ErrorKind::InvalidInput, "'{}' is not a 64-bit integer", text);
    return negative ? 0 - magnitude : magnitude;
}

} // namespace

ValueType parse_type(std::string_view name) {
    struct Family {
        std::string_view scalar, vector;
        BaseType base;
        uint8_t words;
    };
    // Buffer commands leave out the "_t".
    constexpr Family families[] = {{"float", "vec", BaseType::Float, 1},      {"int", "ivec", BaseType::Int, 1},
                                   {"uint", "uvec", BaseType::Uint, 1},       {"int64_t", "i64vec", BaseType::Int, 2},
                                   {"uint64_t", "u64vec", BaseType::Uint, 2}, {"int64", "i64vec", BaseType::Int, 2},
                                   {"uint64", "u64vec", BaseType::Uint, 2},   {"double", "dvec", BaseType::Float, 2}};
    const auto size_at = [&](size_t i) { return uint8_t(name[i] >= '2' && name[i] <= '4' ? name[i] - '0' : 0); };
    for (const Family& family : families) {
        if (name == family.scalar)
            return {family.base, 1, 1, family.words};
        if (name.size() == family.vector.size() + 1 && name.starts_with(family.vector) && size_at(name.size() - 1) != 0)
            return {family.base, size_at(name.size() - 1), 1, family.words};
    }
    const size_t columns = name.starts_with("mat") ? 3 : name.starts_with("dmat") ? 4 : 0;
    const bool has_sizes = name.size() == columns + 1 || (name.size() == columns + 3 && name[columns + 1] == 'x');
    if (columns != 0 && has_sizes && size_at(columns) != 0 && size_at(name.size() - 1) != 0)
        return {BaseType::Float, size_at(name.size() - 1), size_at(columns), uint8_t(name[0] == 'd' ? 2 : 1)};
    fail(ErrorKind::InvalidInput, "the type '{}' is not a float, double, int or uint scalar, vector or matrix", name);
}

std::string type_name(ValueType type) {
    const std::string_view scalar = std::array{"float", "int", "uint", "bool"}[unsigned(type.base)];
    const bool wide = type.words == 2;
    if (type.columns > 1)
        return fmt::format("{}mat{}x{}", wide ? "d" : "", type.columns, type.rows);
    if (wide && type.base == BaseType::Float)
        return type.rows == 1 ? "double" : fmt::format("dvec{}", type.rows);
    if (type.rows == 1)
        return fmt::format("{}{}", scalar, wide ? "64_t" : "");
    return fmt::format("{}{}vec{}", scalar.substr(0, type.base == BaseType::Float ? 0 : 1), wide ? "64" : "",
                       type.rows);
}

std::optional<double> parse_c_float(std::string_view text) {
    const std::optional<double> plain = parse_float(text);
    return plain || !text.ends_with('f') ? plain : parse_float(text.substr(0, text.size() - 1));
}

uint32_t parse_value(BaseType type, std::string_view text) {
    if (type != BaseType::Float || text.starts_with("0x")) {
        const std::optional<int64_t> whole = parse_integer(text.substr(0, text.size() - (text.ends_with('u') ? 1 : 0)));
        // piglit's generators write bit patterns that are too long, and rely on the low word.
        if (whole && (text.starts_with("0x") || (*whole >= INT32_MIN && *whole <= UINT32_MAX)))
            return uint32_t(*whole);
    } else if (const std::optional<double> real = parse_c_float(text)) {
        return as_bits(float(*real));
    }
    fail(ErrorKind::InvalidInput, "'{}' is not a 32-bit {}", text, type == BaseType::Float ? "float" : "integer");
}

uint64_t parse_component(ValueType type, std::string_view text) {
    if (type.words == 1)
        return parse_value(type.base, text);
    if (type.base != BaseType::Float || text.starts_with("0x"))
        return parse_64_bit_integer(text);
    const bool has_suffix = text.ends_with("lf") || text.ends_with("LF");
    const std::optional<double> real = parse_c_float(text.substr(0, text.size() - (has_suffix ? 2 : 0)));
    if (!real)
        fail(ErrorKind::InvalidInput, "'{}' is not a double", text);
    return std::bit_cast<uint64_t>(*real);
}

double component_as_number(ValueType type, uint64_t bits) {
    if (type.base == BaseType::Float)
        return type.words == 2 ? std::bit_cast<double>(bits) : double{as_float(uint32_t(bits))};
    if (type.base == BaseType::Int)
        return double(type.words == 2 ? int64_t(bits) : int32_t(bits));
    return double(bits);
}

} // namespace tepui::shader_test

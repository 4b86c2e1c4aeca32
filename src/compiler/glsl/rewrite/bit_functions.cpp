// Folds the built-in functions that work on bits: packing, bit fields, bit counts and reinterpretation. The caller,
// fold_built_in(), rounds or wraps the results to their type.
#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/glsl/rewrite/constants.h"
#include "util/bits.h"
#include "util/half.h"

namespace tepui::glsl {
namespace {

struct Packing {
    std::string_view suffix;
    unsigned count;
    double scale; // 0 for half floats
    bool is_signed;
};

constexpr Packing packings[] = {
    {"Unorm2x16", 2, 65535, false}, {"Snorm2x16", 2, 32767, true}, {"Unorm4x8", 4, 255, false},
    {"Snorm4x8", 4, 127, true},     {"Half2x16", 2, 0, false},
};

uint32_t word_of(double integer) {
    return uint32_t(int64_t(integer));
}

Constant packed(const Packing& packing, const Constant& vector) {
    const unsigned bits = 32 / packing.count;
    uint32_t word = 0;
    for (unsigned i = 0; i < packing.count; ++i) {
        const double scaled = std::clamp(vector[i], packing.is_signed ? -1.0 : 0.0, 1.0) * packing.scale;
        const uint32_t field =
            packing.scale == 0 ? float_to_half(float(vector[i])) : word_of(std::nearbyint(float(scaled)));
        word |= uint32_t(field & low_mask(bits)) << i * bits;
    }
    return {Type::number(Scalar::Uint), {double(word)}};
}

Constant unpacked(const Packing& packing, uint32_t word) {
    const unsigned bits = 32 / packing.count;
    Constant result{Type::number(Scalar::Float, packing.count)};
    for (unsigned i = 0; i < packing.count; ++i) {
        const uint64_t field = word >> i * bits & low_mask(bits);
        const double number = packing.is_signed ? double(sign_extend(field, bits)) : double(field);
        result.scalars.push_back(packing.scale == 0 ? half_to_float(uint16_t(field))
                                                    : std::max(number / packing.scale, -1.0));
    }
    return result;
}

Folded fold_packing(std::string_view name, const Constant& x) {
    if (name == "packDouble2x32" && x.scalars.size() == 2 && !x.type.is_float())
        return Constant{Type::number(Scalar::Double),
                        {std::bit_cast<double>(uint64_t{word_of(x[1])} << 32 | word_of(x[0]))}};
    if (name == "unpackDouble2x32") {
        const auto bits = std::bit_cast<uint64_t>(x[0]);
        return Constant{Type::number(Scalar::Uint, 2), {double(uint32_t(bits)), double(bits >> 32)}};
    }
    for (const Packing& packing : packings) {
        if (!name.ends_with(packing.suffix))
            continue;
        const std::string_view verb = name.substr(0, name.size() - packing.suffix.size());
        if (verb == "pack" && x.scalars.size() == packing.count)
            return packed(packing, x);
        if (verb == "unpack" && !x.type.is_float())
            return unpacked(packing, word_of(x[0]));
    }
    return std::nullopt;
}

template <typename Compute>
Constant for_each_component(const Constant& x, Scalar scalar, Compute compute) {
    Constant result{Type::number(scalar, x.type.rows)};
    for (size_t i = 0; i < x.type.rows; ++i)
        result.scalars.push_back(double(compute(i)));
    return result;
}

Folded fold_integer_function(std::string_view name, const Constant& x) {
    const auto each = [&](Scalar scalar, auto compute) {
        return for_each_component(x, scalar, [&](size_t i) { return compute(word_of(x[i])); });
    };
    const bool is_signed = x.type.scalar == Scalar::Int;
    if (name == "intBitsToFloat" || name == "uintBitsToFloat")
        return each(Scalar::Float, as_float);
    if (name == "bitCount")
        return each(Scalar::Int, [](uint32_t word) { return std::popcount(word); });
    if (name == "findLSB")
        return each(Scalar::Int, [](uint32_t word) { return word == 0 ? -1 : std::countr_zero(word); });
    if (name == "findMSB")
        return each(Scalar::Int, [&](uint32_t word) {
            return 31 - std::countl_zero(is_signed && int32_t(word) < 0 ? ~word : word);
        });
    if (name == "bitfieldReverse")
        return each(x.type.scalar, reverse_bits);
    return std::nullopt;
}

// The last two arguments are the field's offset and size.
Folded fold_bit_field(std::span<const Constant> arguments) {
    const Constant &x = arguments[0], &inserted = arguments[1];
    const double offset = arguments[arguments.size() - 2][0], size = arguments.back()[0];
    const bool inserts = arguments.size() == 4;
    if (offset < 0 || size < 0 || offset + size > 32 || (inserts && inserted.scalars.size() != x.scalars.size()))
        return std::nullopt;
    const auto shift = unsigned(offset), bits = unsigned(size);
    const uint64_t mask = ((uint64_t{1} << bits) - 1) << shift;
    const Scalar scalar = inserts ? std::max(x.type.scalar, inserted.type.scalar) : x.type.scalar;
    return for_each_component(x, scalar, [&](size_t i) -> int64_t {
        if (inserts)
            return (word_of(x[i]) & ~mask) | (uint64_t{word_of(inserted[i])} << shift & mask);
        const uint64_t field = (word_of(x[i]) & mask) >> shift;
        return scalar == Scalar::Int && bits != 0 ? sign_extend(field, bits) : int64_t(field);
    });
}

} // namespace

Folded fold_bit_function(std::string_view name, std::span<const Constant> arguments) {
    const Constant& x = arguments[0];
    const auto is_nan = [](const Constant& one) {
        return std::ranges::any_of(one.scalars, [](double v) { return std::isnan(v); });
    };
    const auto is_float = [](const Constant& one) { return one.type.is_float(); };
    if (std::ranges::any_of(arguments, is_nan) || x.type.is_matrix())
        return std::nullopt;
    if ((name == "bitfieldExtract" && arguments.size() == 3) || (name == "bitfieldInsert" && arguments.size() == 4))
        return std::ranges::any_of(arguments, is_float) ? std::nullopt : fold_bit_field(arguments);
    if (name == "ldexp" && arguments.size() == 2 && is_float(x) && !is_float(arguments[1]) &&
        arguments[1].scalars.size() == x.scalars.size())
        return for_each_component(x, x.type.scalar, [&](size_t i) {
            const double scaled = std::ldexp(x[i], int(word_of(arguments[1][i])));
            const double least_normal = x.type.scalar == Scalar::Double ? 0x1p-1022 : 0x1p-126;
            return std::abs(scaled) < least_normal ? std::copysign(0.0, scaled) : scaled; // as Mesa flushes it
        });
    if (arguments.size() != 1)
        return std::nullopt;
    if (name == "any" || name == "all") {
        const size_t trues = std::ranges::count(x.scalars, 1.0);
        return Constant{Type::number(Scalar::Bool), {double(name == "any" ? trues > 0 : trues == x.type.rows)}};
    }
    if ((name == "floatBitsToInt" || name == "floatBitsToUint") && x.type.scalar == Scalar::Float)
        return for_each_component(x, name == "floatBitsToInt" ? Scalar::Int : Scalar::Uint,
                                  [&](size_t i) { return as_bits(float(x[i])); });
    if (Folded result = fold_packing(name, x))
        return result;
    return is_float(x) ? std::nullopt : fold_integer_function(name, x);
}

} // namespace tepui::glsl

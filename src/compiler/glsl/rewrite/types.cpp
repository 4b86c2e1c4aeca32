// The keywords of the numeric types, and the sizes of aggregates.
#include "compiler/glsl/rewrite/types.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

namespace tepui::glsl {
namespace {

struct Family {
    const char* scalar_keyword;
    const char* prefix; // of vec2 and mat2
    Scalar scalar;
};

// The first of each Scalar is the one that is printed.
constexpr Family families[] = {
    {"bool", "b", Scalar::Bool},          {"int", "i", Scalar::Int},           {"uint", "u", Scalar::Uint},
    {"float16_t", "f16", Scalar::Half},   {"float", "", Scalar::Float},        {"int32_t", "i32", Scalar::Int},
    {"uint32_t", "u32", Scalar::Uint},    {"float32_t", "f32", Scalar::Float}, {"int8_t", "i8", Scalar::Other},
    {"uint8_t", "u8", Scalar::Other},     {"int16_t", "i16", Scalar::Other},   {"uint16_t", "u16", Scalar::Other},
    {"int64_t", "i64", Scalar::Other},    {"uint64_t", "u64", Scalar::Other},  {"double", "d", Scalar::Double},
    {"float64_t", "f64", Scalar::Double},
};

std::string keyword_in(const Family& family, unsigned rows, unsigned columns) {
    if (rows == 1)
        return family.scalar_keyword;
    if (columns == 1)
        return fmt::format("{}vec{}", family.prefix, rows);
    return rows == columns ? fmt::format("{}mat{}", family.prefix, rows)
                           : fmt::format("{}mat{}x{}", family.prefix, columns, rows);
}

uint64_t capped(uint64_t count) {
    return std::min(count, uint64_t{1} << 32);
}

} // namespace

uint64_t Type::scalars() const {
    if (kind == Kind::Array)
        return capped(length * element->scalars());
    return kind == Kind::Struct ? record->scalars : rows * columns;
}

uint64_t Type::scalars_and_vectors() const {
    if (kind == Kind::Array)
        return capped(length * element->scalars_and_vectors());
    return kind == Kind::Struct ? record->scalars_and_vectors : columns;
}

Type Type::indexed() const {
    if (kind == Kind::Array)
        return *element;
    if (kind == Kind::Reference)
        return *this;
    return is_number() ? number(scalar, is_matrix() ? rows : 1) : Type{};
}

std::string Type::dimensions() const {
    return kind == Kind::Array ? fmt::format("[{}]{}", length, element->dimensions()) : "";
}

void Record::add(std::string_view name, const Type& type) {
    members.push_back({name, type, scalars});
    scalars = capped(scalars + type.scalars());
    scalars_and_vectors = capped(scalars_and_vectors + type.scalars_and_vectors());
    nested_members += 1 + (type.innermost().kind == Type::Kind::Struct ? type.innermost().record->nested_members : 0);
}

std::optional<Type> number_type(std::string_view keyword) {
    static const auto types = [] {
        std::map<std::string, Type, std::less<>> all;
        for (const Family& family : families) {
            for (unsigned rows = 1; rows <= 4; ++rows)
                all[keyword_in(family, rows, 1)] = Type::number(family.scalar, rows);
            if (family.prefix[0] == 'b' || family.prefix[0] == 'i' || family.prefix[0] == 'u')
                continue;
            for (unsigned rows = 2; rows <= 4; ++rows) {
                for (unsigned columns = 2; columns <= 4; ++columns)
                    all[keyword_in(family, rows, columns)] = Type::number(family.scalar, rows, columns);
                all[fmt::format("{0}mat{1}x{1}", family.prefix, rows)] = Type::number(family.scalar, rows, rows);
            }
        }
        return all;
    }();
    const auto found = types.find(keyword);
    if (found == types.end())
        return std::nullopt;
    Type type = found->second;
    type.name = found->first;
    return type;
}

std::string keyword_of(const Type& type) {
    const Family* family = std::find_if(std::begin(families), std::end(families),
                                        [&](const Family& other) { return other.scalar == type.scalar; });
    return keyword_in(*family, type.rows, type.columns);
}

} // namespace tepui::glsl

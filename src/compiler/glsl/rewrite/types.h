// As much of GLSL's types as the rewrites need. Ordinary samplers and images, and the types of built-in variables,
// are Unknown.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tepui::glsl {

// Of two operands, the one that comes first here is converted. Other is an integer that is not 32-bit.
enum class Scalar : uint8_t { Bool, Int, Uint, Half, Float, Double, Other };

struct Record;

struct Type {
    enum class Kind : uint8_t { Unknown, Number, Array, Struct, Reference, Handle, Subroutine };

    Kind kind = Kind::Unknown;
    Scalar scalar = Scalar::Other;
    uint8_t rows = 1;
    uint8_t columns = 1;
    bool is_unsized = false; // an array that is declared with []
    uint32_t length = 0; // of an array; 0 is unknown
    const Type* element = nullptr;
    const Record* record = nullptr; // of a structure, a block or a buffer reference
    // The word that the source names it by, if any. For a bindless handle, how its sampler or image would be declared.
    std::string_view name;

    static Type number(Scalar scalar, size_t rows = 1, size_t columns = 1) {
        return {Kind::Number, scalar, uint8_t(rows), uint8_t(columns)};
    }

    bool is_number() const { return kind == Kind::Number; }
    bool is_matrix() const { return is_number() && columns > 1; }
    bool is_float() const { return is_number() && scalar >= Scalar::Half && scalar <= Scalar::Double; }
    bool is_sized_integer() const { return is_number() && scalar == Scalar::Other; }
    bool has_precision() const {
        return is_number() && (scalar == Scalar::Int || scalar == Scalar::Uint || scalar == Scalar::Float);
    }
    // Both counts stop at 2^32.
    uint64_t scalars() const;
    uint64_t scalars_and_vectors() const;
    // The type of an array's element, a matrix's column or a vector's component.
    Type indexed() const;
    // Without any array dimensions.
    const Type& innermost() const { return kind == Kind::Array ? element->innermost() : *this; }
    // All of them, as in "[2][3]".
    std::string dimensions() const;
};

struct Member {
    std::string_view name;
    Type type;
    uint64_t first_scalar = 0;
};

struct Record {
    std::vector<Member> members;
    uint64_t scalars = 0;
    uint64_t scalars_and_vectors = 0;
    uint64_t nested_members = 0; // with those of its members; an array counts once
    bool is_local = false; // to a function

    void add(std::string_view name, const Type& type);
};

// The scalar, vector or matrix type that a keyword such as "uvec3" names.
std::optional<Type> number_type(std::string_view keyword);
// The keyword of a scalar, vector or matrix type other than Scalar::Other.
std::string keyword_of(const Type& type);

} // namespace tepui::glsl

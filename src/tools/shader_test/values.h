// The types and numbers that commands and vertex data are written in. Errors have no place.
#pragma once

#include <optional>
#include <string_view>

#include "compiler/interface.h"

namespace tepui::shader_test {

// A GLSL type such as "uvec3" or "mat2x4".
struct ValueType {
    BaseType base = BaseType::Float;
    uint8_t rows = 1;
    uint8_t columns = 1;
    uint8_t words = 1; // of each component: 2 for a 64-bit number, the low one first
};

ValueType parse_type(std::string_view name);
// The name that GLSL has for it.
std::string type_name(ValueType type);
// C's suffix is allowed.
std::optional<double> parse_c_float(std::string_view text);
// A float may also be written as its bits in hexadecimal.
uint32_t parse_value(BaseType type, std::string_view text);
// The same for a component of 32 or 64 bits.
uint64_t parse_component(ValueType type, std::string_view text);
// The number that a component's bits stand for, rounded if it is a large integer.
double component_as_number(ValueType type, uint64_t bits);

} // namespace tepui::shader_test

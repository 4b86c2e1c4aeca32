// Buffers as arrays of numbers: typed on the command line, printed, and compared.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/interface.h"

namespace tepui::tools {

struct ElementType {
    BaseType base = BaseType::Uint;
    unsigned bytes = 4;

    // f16, f32, f64, or i or u with 8, 16, 32 or 64.
    static std::optional<ElementType> from_name(std::string_view name);
    // Removes "TYPE:" from the front of `text`, if it is there.
    static std::optional<ElementType> take_prefix(std::string_view& text);

    // Numbers between commas. One that the type cannot hold is a usage Error.
    std::vector<uint8_t> parse(std::string_view text) const;
    std::string print(std::span<const uint8_t> buffer, size_t index) const;
    // Empty if all elements agree: integers exactly, floats within tolerance * (1 + |expected|) or both NaN.
    std::string compare(std::span<const uint8_t> actual, std::span<const uint8_t> expected, double tolerance) const;
};

} // namespace tepui::tools

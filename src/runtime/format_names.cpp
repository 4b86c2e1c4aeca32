// A name is a layout and a suffix for the kind of number, apart from a few irregular ones.
#include "runtime/format_names.h"

#include <utility>

#include "util/text.h"

namespace tepui::runtime {

std::optional<Format> format_from_name(std::string_view name) {
    constexpr std::pair<std::string_view, Format> irregular[] = {{"rgba", {}},
                                                                 {"rgb", {Layout::RGB8}},
                                                                 {"rgb10_a2", {Layout::RGB10A2}},
                                                                 {"rgb10_a2ui", {Layout::RGB10A2, Numeric::Uint}},
                                                                 {"r11f_g11f_b10f", {Layout::RG11B10, Numeric::Float}},
                                                                 // A 64-bit texel is moved as two words.
                                                                 {"r64ui", {Layout::RG32, Numeric::Uint}},
                                                                 {"r64i", {Layout::RG32, Numeric::Sint}},
                                                                 {"srgb8_alpha8", {Layout::RGBA8, Numeric::Srgb}}};
    constexpr std::pair<std::string_view, Layout> stems[] = {
        {"r8", Layout::R8},   {"rg8", Layout::RG8},   {"rgb8", Layout::RGB8},   {"rgba8", Layout::RGBA8},
        {"r16", Layout::R16}, {"rg16", Layout::RG16}, {"rgb16", Layout::RGB16}, {"rgba16", Layout::RGBA16},
        {"r32", Layout::R32}, {"rg32", Layout::RG32}, {"rgb32", Layout::RGB32}, {"rgba32", Layout::RGBA32}};
    constexpr std::pair<std::string_view, Numeric> suffixes[] = {{"", Numeric::Unorm},
                                                                 {"_snorm", Numeric::Snorm},
                                                                 {"f", Numeric::Float},
                                                                 {"i", Numeric::Sint},
                                                                 {"ui", Numeric::Uint}};
    const std::string lower = to_lower(name);
    const std::string_view bare = std::string_view(lower).substr(lower.starts_with("gl_") ? 3 : 0);
    for (const auto& [known, named] : irregular)
        if (bare == known)
            return named;
    for (const auto& [stem, layout] : stems)
        for (const auto& [suffix, numeric] : suffixes)
            if (bare.starts_with(stem) && bare.substr(stem.size()) == suffix &&
                (numeric != Numeric::Float || !stem.ends_with('8')))
                return Format{layout, numeric};
    return std::nullopt;
}

} // namespace tepui::runtime

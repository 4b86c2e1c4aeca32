// How a patch is tessellated. Shaders state it and the tessellator follows it, so the compiler and the runtime share
// it. It is stored with compiled shaders, so members and enumerators are only ever appended (see archive.h).
#pragma once

#include <array>
#include <cstdint>

namespace tepui {

enum class TessDomain : uint8_t { Isolines, Triangles, Quads };
enum class TessSpacing : uint8_t { Equal, FractionalOdd, FractionalEven };

constexpr unsigned outer_level_count(TessDomain domain) {
    return domain == TessDomain::Isolines ? 2 : domain == TessDomain::Triangles ? 3 : 4;
}

constexpr unsigned inner_level_count(TessDomain domain) {
    return outer_level_count(domain) - 2;
}

struct TessMode {
    TessDomain domain = TessDomain::Triangles;
    TessSpacing spacing = TessSpacing::Equal;
    // Of triangles, with u to the right and v upwards as in OpenGL. Direct3D has v downwards, so hardware that takes
    // its names from there calls this order counter-clockwise.
    bool clockwise = false;
    bool point_mode = false;

    bool operator==(const TessMode&) const = default;
    void fields(auto& archive) { archive(domain, spacing, clockwise, point_mode); }
};

// As gl_TessLevelOuter and gl_TessLevelInner: for isolines, outer[0] counts the lines and outer[1] their segments.
// Levels that the domain does not have are ignored.
struct TessLevels {
    std::array<float, 4> outer{};
    std::array<float, 2> inner{};

    bool operator==(const TessLevels&) const = default;
};

} // namespace tepui

// The shader stages, in pipeline order.
#pragma once

#include <cstdint>

namespace tepui {

enum class Stage : uint8_t { Vertex, Geometry, Fragment, Compute };
inline constexpr unsigned stage_count = 4;

constexpr const char* stage_name(Stage stage) {
    constexpr const char* names[] = {"vertex", "geometry", "fragment", "compute"};
    return names[unsigned(stage)];
}

} // namespace tepui

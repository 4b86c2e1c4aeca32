// Formats by the names that GLSL's layout qualifiers and OpenGL's constants give them.
#pragma once

#include <optional>
#include <string_view>

#include "runtime/format.h"

namespace tepui::runtime {

// Takes names such as rgba8, r32f and GL_RG16UI, in any letter case.
std::optional<Format> format_from_name(std::string_view name);

} // namespace tepui::runtime

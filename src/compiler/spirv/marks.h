// What OpenGL shaders need and SPIR-V cannot say. The GLSL front end writes these strings, and the reader acts on them.
#pragma once

#include <string_view>

namespace tepui::spirv {

// OpSourceExtension: the module follows OpenGL's rules.
inline constexpr std::string_view opengl_mark = "TEPUI_opengl";
// UserSemantic on an input: it was declared `smooth`, which overrides the flat shade model.
inline constexpr std::string_view smooth_mark = "tepui.smooth";
// UserSemantic on a depth comparison: it came from shadow2D() or its kin, and so follows the depth texture mode.
inline constexpr std::string_view vector_shadow_mark = "tepui.vector_shadow";
// UserSemantic on a colour output, or on the private array gl_LastFragData: it starts with what its target holds.
inline constexpr std::string_view fetch_mark = "tepui.fetch";

} // namespace tepui::spirv

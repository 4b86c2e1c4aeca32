// The extensions that tepui supplies because some version of glslang does not know them, or has no macro for them.
// Their features are those of a later GLSL version (see version.cpp), some under other names, or else the
// rewriter spells them in plain GLSL.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/glsl/version.h"

namespace tepui::glsl {

inline constexpr std::string_view coherent_fetch = "GL_EXT_shader_framebuffer_fetch";
inline constexpr std::string_view noncoherent_fetch = "GL_EXT_shader_framebuffer_fetch_non_coherent";
inline constexpr std::string_view maximal_reconvergence = "GL_EXT_maximal_reconvergence";

std::vector<std::string_view> added_extensions(const Version& version);

// The name by which glslang knows an extension.
std::string_view glslang_extension_name(std::string_view extension);
// The name that a built-in variable or function of an enabled extension has in later versions, or else nothing.
std::string core_name(std::string_view name, const Extensions& enabled);

} // namespace tepui::glsl

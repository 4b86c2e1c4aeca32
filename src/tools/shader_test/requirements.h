// The lines of [require] that ask something of the implementation.
#pragma once

#include "tools/shader_test/file.h"

namespace tepui::shader_test {

enum class Profile : uint8_t { Compatibility, Core, Es };

// The context that piglit makes for the file: a core one from OpenGL 3.1 or GLSL 1.40 on, unless it says GL COMPAT.
Profile profile_of(const File& file);

inline constexpr uint32_t max_samples = 8; // of a framebuffer

// Throws ErrorKind::Unsupported at the first one that keeps the case from running on the target.
void check_requirements(const File& file, std::string_view target);

// Whether a line such as "GL_MAX_VARYING_COMPONENTS >= 128" asks for more than the target is known to have.
bool may_lack_a_limit(const File& file, std::string_view target);

} // namespace tepui::shader_test

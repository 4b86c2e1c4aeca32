// The lines of [require] that ask something of the implementation.
#pragma once

#include "tools/shader_test/file.h"

namespace tepui::shader_test {

enum class Profile : uint8_t { Compatibility, Core, Es };

// The context that piglit makes for the file: a core one from OpenGL 3.1 or GLSL 1.40 on, unless it says GL COMPAT.
Profile profile_of(const File& file);

// Throws ErrorKind::Unsupported at the first one that no target meets.
void check_requirements(const File& file);

// Whether a line such as "GL_MAX_VARYING_COMPONENTS >= 128" says that not every target is large enough for the case.
bool requires_a_limit(const File& file);

} // namespace tepui::shader_test

// Takes the place of the front end in a build without glslang, so that callers need no conditions of their own.
#include "compiler/glsl/glsl.h"
#include "util/error.h"

namespace tepui::glsl {

Result compile_opengl(Stage, std::span<const Source> sources, const Options&) {
    fail_at({sources.empty() ? "" : sources.front().name}, ErrorKind::Unsupported,
            "reading GLSL needs glslang, and this build was configured with -Dglslang=disabled");
}

Result compile(Stage stage, const Source& source, const Options& options) {
    return compile_opengl(stage, {&source, 1}, options);
}

Result compile_hlsl(Stage stage, const Source& source, const Options& options) {
    return compile_opengl(stage, {&source, 1}, options);
}

} // namespace tepui::glsl

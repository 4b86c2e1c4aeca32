// Puts into glslang's SPIR-V what its generator drops, so that the module alone describes the shader.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/glsl/rewrite/rewrite.h"

namespace tepui::glsl {

struct Repairs {
    bool opengl = false;
    bool invariant_outputs = false;
    std::optional<Version> version; // the sources' own, if glslang was told another
    Declarations declarations;
    LineTable lines;
};

// The marks that it adds are listed in compiler/spirv/marks.h.
std::vector<uint32_t> repair(const std::vector<uint32_t>& module, const Repairs& repairs);

} // namespace tepui::glsl

// Puts into glslang's SPIR-V what its generator drops, so that the module alone describes the shader.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/glsl/glsl.h"

namespace tepui::glsl {

// glslang knows each source by a label, because several can share a file and differ in their first line.
std::string source_label(size_t index);
const Source* find_labelled_source(std::span<const Source> sources, std::string_view label);

// Facts from the syntax tree. Blocks go by their type's name.
struct Repairs {
    bool opengl = false;
    bool invariant_outputs = false;
    bool vector_shadow_lookups = false;
    std::vector<std::string> without_binding;
    std::vector<std::string> explicitly_smooth;
};

// The marks that it adds are listed in compiler/spirv/marks.h.
std::vector<uint32_t> repair(const std::vector<uint32_t>& module, std::span<const Source> sources,
                             const Repairs& repairs);

} // namespace tepui::glsl

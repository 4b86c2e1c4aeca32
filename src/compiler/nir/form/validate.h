// Checks a shader against the rules of form/shader.h and the types of opcodes.py.
#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::nir {

enum class Strictness : uint8_t {
    AsRead, // blocks, and values used outside their region, are allowed
    Strict,
};

struct Violation {
    uint32_t index; // of the instruction
    std::string message;
};

std::optional<Violation> find_violation(const Shader& shader, Strictness strictness);
// Throws an internal Error that names the step after which the shader is broken.
void validate(const Shader& shader, const char* after, Strictness strictness = Strictness::Strict);

} // namespace tepui::nir

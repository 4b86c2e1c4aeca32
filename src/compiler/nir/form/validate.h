// Checks a shader against the rules of form/shader.h and the types of opcodes.py.
#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::nir {

enum class Strictness : uint8_t {
    AsRead, // as the reader leaves it: blocks are allowed, and so are values used outside their region
    Strict, // as optimize() leaves it
};

struct Violation {
    InstrId index;
    std::string message;
};

std::optional<Violation> find_violation(const Shader& shader, Strictness strictness);
// Throws an internal Error that names the step after which the shader is broken.
void validate(const Shader& shader, const char* after, Strictness strictness = Strictness::Strict);

} // namespace tepui::nir

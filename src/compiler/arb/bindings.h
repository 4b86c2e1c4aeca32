// The names by which a program reaches what lies outside it: attributes, results, parameters and OpenGL's state.
#pragma once

#include "compiler/arb/scanner.h"

namespace tepui::arb {

// Four floats that an instruction can read or write.
struct Register {
    enum class Kind : uint8_t { Constant, Local, Env, Attribute, GenericAttribute, Temporary, Address, Result };

    Kind kind = Kind::Constant;
    std::string glsl; // a vec4; for a result, a statement that stores the vec4 written as "{}"
    uint32_t index = 0; // of a parameter or a generic attribute, which have no GLSL until they are used

    bool is_parameter() const { return kind == Kind::Local || kind == Kind::Env; }
};

// Whether the next token starts a binding or a literal, and not a declared name.
bool at_binding(const Scanner& in);
// Reads one. A range of parameters and a matrix give several registers.
std::vector<Register> read_binding(Scanner& in, Stage stage);

} // namespace tepui::arb

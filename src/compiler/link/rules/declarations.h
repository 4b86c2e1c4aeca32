// The global variables of a module, used or not, in the terms of GLSL's link rules.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/options.h"

namespace tepui::link {

enum class Storage : uint8_t { Input, Output, Uniform, Buffer, Private };

struct DeclaredType {
    std::string name; // as GLSL spells it
    uint64_t shape = 0; // a hash of its structure, its members' names and its layout in memory
    uint64_t element_shape = 0; // the same without an outermost array
    uint64_t locations = 1; // as an input or output
    uint64_t uniform_locations = 1;
    uint8_t components = 4; // of 32 bits, in each of its vectors; more than four take a second location
    bool is_64_bit = false;
    bool is_integer = false;
};

// A variable, a block, or a member of a block.
struct Declaration {
    std::string name; // for a block, its type's
    uint32_t id = 0;
    Storage storage = Storage::Private;
    DeclaredType type; // of a varying that has an element for each vertex, that element's
    std::vector<Declaration> members; // only a block has any
    std::optional<uint32_t> location, binding, offset;
    uint32_t component = 0, stream = 0;
    bool flat = false, no_perspective = false, centroid = false, sample = false, invariant = false;
    bool patch = false, relaxed_precision = false;
    bool uninterpolated = false; // a fragment shader's `pervertexEXT` input
    bool used = false; // statically, by a function that the entry point can reach
    uint64_t initializer = 0; // a hash of its value, or 0
    std::vector<uint32_t> stored_values; // for a private variable, the ids that are stored to all of it, in order

    bool is_block() const { return !members.empty(); }
    bool is_built_in() const { return name.starts_with("gl_"); }
};

std::vector<Declaration> read_declarations(const Module& module);

// Both change the variable with this id.
void set_binding(Module& module, uint32_t id, uint32_t binding);
void rename_variable(Module& module, uint32_t id, const std::string& name);

} // namespace tepui::link

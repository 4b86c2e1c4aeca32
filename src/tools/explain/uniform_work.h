// Arithmetic that gives every invocation of a draw the same result, which the CPU could do once.
#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::tools {

struct UniformWork {
    std::vector<SourceLine> lines; // of the results that the rest of the shader reads, the costliest first
    std::vector<std::string> names; // of those that have one, in the same order
    uint64_t saving = 0; // in cycles, if they were uniforms

    void append(const UniformWork& other);
};

// Edits the shader as its author would: each such result becomes a new uniform. The saving is left to the caller.
UniformWork precompute_uniform_work(nir::Shader& shader);

} // namespace tepui::tools

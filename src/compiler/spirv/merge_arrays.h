// Lets large private arrays share their storage, so that passing one to a function costs neither a copy nor memory.
#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::spirv {

struct LargeArray {
    nir::VariableId variable;
    nir::InstrId
        declared_at; // the next instruction that was built; the content is undefined each time that it is reached
};

// A loop that copies one whole array to another, with the indices of its instructions.
struct ArrayCopy {
    nir::VariableId target, source;
    nir::InstrId loop, load, store;
};

// Takes a shader as the reader built it. `copies` is in program order.
void merge_arrays(nir::Shader& shader, std::span<const LargeArray> arrays, std::span<const ArrayCopy> copies);

} // namespace tepui::spirv

// Lets large private arrays share their storage, so that passing one to a function costs neither a copy nor memory.
#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::spirv {

struct LargeArray {
    uint32_t variable;
    uint32_t declared_at; // the next instruction that was built; the content is undefined each time that it is reached
};

// A loop that copies one whole array to another, with the indices of its instructions.
struct ArrayCopy {
    uint32_t target, source;
    uint32_t loop, load, store;
};

// Takes a shader as the reader built it. `copies` is in program order.
void merge_arrays(nir::Shader& shader, std::span<const LargeArray> arrays, std::span<const ArrayCopy> copies);

} // namespace tepui::spirv

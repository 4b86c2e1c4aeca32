// Vulkan's robustBufferAccess, for hardware that does not check an access against the size of its buffer.
#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::nir {

// Which accesses are checked.
struct RobustAccess {
    bool uniform_buffers = true;
    bool storage_buffers = true;
    bool texel_buffers = true;
    bool images = false; // robustImageAccess: the coordinates of storage images, against their sizes
};

// Outside the bound range of a uniform, storage or texel buffer, loads and atomics give zero and nothing is written.
// A vector that straddles the end counts as outside, 16 bytes at a time, as Vulkan allows.
//
// Run it after optimize() and before any pass that merges or widens accesses. A load that is out of range reads the
// first 16 bytes of the buffer instead, so those must be mapped even if the range is shorter.
void lower_robust_access(Shader& shader);
void lower_chosen_robust_access(Shader& shader, const RobustAccess& checked);

} // namespace tepui::nir

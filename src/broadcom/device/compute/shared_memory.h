// How many workgroups' shared memory fits the buffer that the driver gave.
#pragma once

#include <cstdint>
#include <optional>

#include "broadcom/device/programs/programs.h"

namespace tepui::v3d_device {

// Empty if the shader is not seen to use shared memory.
//
// The dispatcher knows nothing of shared memory: a shader computes its address from the slot in its payload. Drivers
// allocate a part for every workgroup, but for an indirect dispatch v3dv counts only one, and the slots in use must
// then stay within what it allocated.
std::optional<uint64_t> count_shared_memory_slots(const Shader& shader, const runtime::Memory& memory);

} // namespace tepui::v3d_device

// The compute dispatcher.
#pragma once

#include "amd/device/gpu.h"
#include "amd/device/registers/registers.h"

namespace tepui::amd_device {

// `end` is where the grid ends on each axis, in workgroups or, if the initiator says so, in threads. Gives the number
// of threads that ran.
uint64_t run_dispatch(Gpu& gpu, const Registers& registers, const std::array<uint32_t, 3>& end, uint32_t initiator);

} // namespace tepui::amd_device

// Warnings for shaders that tepui compiles, but that Mesa's Vulkan driver for the chip would not accept.
#pragma once

#include <string>
#include <vector>

#include "compiler/chip.h"
#include "compiler/interface.h"
#include "compiler/options.h"

namespace tepui {

// One message for each feature or limit of Chip::vulkan that this stage goes beyond.
std::vector<std::string> device_warnings(const Chip& chip, const Module& module, const Interface& interface);

} // namespace tepui

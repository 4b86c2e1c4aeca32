// What the chips' own drivers offer to applications. tepui compiles more than that, so going beyond is a warning.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/compiled.h"
#include "compiler/options.h"

namespace tepui {

struct DeviceProfile {
    const char* target;
    const char* driver;
    uint32_t subgroup_size;
    uint32_t max_workgroup_invocations;
    uint32_t max_shared_bytes;
    uint32_t max_push_constant_bytes;
    uint32_t max_storage_buffer_bytes;
    const char* missing_capabilities; // SPIR-V's names, separated by spaces
};

// Null for a target that has no Vulkan driver.
const DeviceProfile* find_device_profile(std::string_view target);

// One message for each feature or limit of the device that this stage goes beyond.
std::vector<std::string> device_warnings(std::string_view target, const Module& module, const Interface& interface);

} // namespace tepui

<%! from registry import Registry %>\
// The commands that are written by hand. Each may throw: the generated entry point turns that into a result.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <vulkan/vulkan_core.h>

#include "compiler/chip.h"

namespace tepui::vk {

% for command in Registry(inputs).commands():
%   if not command.refused and not command.idle:
${command.result} ${command.function}(${", ".join(command.parameters)});
%   endif
% endfor

PFN_vkVoidFunction find_entry_point(std::string_view name, bool device_level_only);
std::span<const VkExtensionProperties> instance_extensions();
std::vector<VkExtensionProperties> device_extensions(const Chip& chip);

// For one struct of a chain; those of other kinds are left alone.
void fill_features(const Chip& chip, VkPhysicalDeviceFeatures& features);
void fill_features(const Chip& chip, VkBaseOutStructure& features);
bool has_features(const Chip& chip, const VkPhysicalDeviceFeatures& wanted);
bool has_features(const Chip& chip, const VkBaseInStructure& wanted);
void fill_properties(VkBaseOutStructure& out, const VkPhysicalDeviceVulkan11Properties& v11,
                     const VkPhysicalDeviceVulkan12Properties& v12);

} // namespace tepui::vk

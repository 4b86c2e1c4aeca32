<%! from registry import BY_CHIP, DEVICE_EXTENSIONS, FEATURES, INSTANCE_EXTENSIONS, Registry %>\
<%
registry = Registry(inputs)
feature_structs = registry.structs_extending("VkPhysicalDeviceFeatures2")
core_features = registry.struct("VkPhysicalDeviceFeatures").members

owners = {member: f"v1{minor}.{member}" for minor in (1, 2)
          for member in registry.struct(f"VkPhysicalDeviceVulkan1{minor}Properties").members}

def owner(member):
    return owners.get(member) or owners["subgroup" + member[0].upper() + member[1:]]

def offered(name, always):
    return f"chip.compiles.has(ShaderFeature::{BY_CHIP[name]})" if name in BY_CHIP else str(always).lower()

def none_missing(members):
    return " && ".join(f"(s.{member} == VK_FALSE || {offered(member, False)})"
                       for member in members if member not in FEATURES) or "true"
%>\
#include "vulkan/entry_points.h"

#include <algorithm>
#include <cstring>

#include "vulkan/support.h"

namespace tepui::vk {
namespace {
% for command in registry.commands():
<% written = not command.refused and not command.idle %>\

VKAPI_ATTR ${command.result} VKAPI_CALL enter_${command.function}(${", ".join(("" if written else "[[maybe_unused]] ") + p for p in command.parameters)}) {
%   if written:
    try {
        return ${command.function}(${", ".join(command.arguments)});
    } catch (...) {
        ${"return " if command.result == "VkResult" else ""}result_of_exception("${command.name}");
    }
%   elif command.refused and not command.name.startswith("vkDestroy"):
    try {
        ${"record_refusal(commandBuffer, " if command.name.startswith("vkCmd") else "refuse_command("}"${command.name}");
    } catch (...) {
        result_of_exception("refused");
    }
%   endif
%   if command.result == "VkResult" and not written:
    return ${"VK_SUCCESS" if command.idle else "VK_ERROR_FEATURE_NOT_PRESENT"};
%   elif command.result not in ("void", "VkResult"):
    return {};
%   endif
}
% endfor

struct EntryPoint {
    std::string_view name;
    PFN_vkVoidFunction function;
    bool on_device;
};

const EntryPoint entry_points[] = {
% for name, command in registry.names():
    {"${name}", reinterpret_cast<PFN_vkVoidFunction>(enter_${command.function}), ${str(command.on_device).lower()}},
% endfor
};

} // namespace

PFN_vkVoidFunction find_entry_point(std::string_view name, bool device_level_only) {
    const auto* found = std::lower_bound(std::begin(entry_points), std::end(entry_points), name,
                                         [](const EntryPoint& entry, std::string_view key) { return entry.name < key; });
    const bool exists = found != std::end(entry_points) && found->name == name;
    return exists && (found->on_device || !device_level_only) ? found->function : nullptr;
}

std::span<const VkExtensionProperties> instance_extensions() {
    static constexpr VkExtensionProperties list[] = {
% for extension in INSTANCE_EXTENSIONS:
        {"${extension}", ${registry.version(extension)}},
% endfor
    };
    return list;
}

std::vector<VkExtensionProperties> device_extensions(const Chip& chip) {
    std::vector<VkExtensionProperties> list;
% for extension in DEVICE_EXTENSIONS:
    if (${offered(extension, True)})
        list.push_back({"${extension}", ${registry.version(extension)}});
% endfor
    return list;
}

void fill_features(const Chip& chip, VkPhysicalDeviceFeatures& s) {
% for member in core_features:
    s.${member} = ${offered(member, member in FEATURES)};
% endfor
}

void fill_features(const Chip& chip, VkBaseOutStructure& features) {
% for struct in feature_structs:
    if (features.sType == ${struct.tag}) {
        auto& s = reinterpret_cast<${struct.name}&>(features);
%   for member in struct.members:
        s.${member} = ${offered(member, member in FEATURES)};
%   endfor
    }
% endfor
}

bool has_features(const Chip& chip, const VkPhysicalDeviceFeatures& s) {
    return ${none_missing(core_features)};
}

bool has_features(const Chip& chip, const VkBaseInStructure& wanted) {
% for struct in feature_structs:
    if (wanted.sType == ${struct.tag}) {
        [[maybe_unused]] const auto& s = reinterpret_cast<const ${struct.name}&>(wanted);
        return ${none_missing(struct.members)};
    }
% endfor
    return true;
}

void fill_properties(VkBaseOutStructure& out, const VkPhysicalDeviceVulkan11Properties& v11,
                     const VkPhysicalDeviceVulkan12Properties& v12) {
% for struct in registry.structs_extending("VkPhysicalDeviceProperties2"):
    if (out.sType == ${struct.tag}) {
        auto& s = reinterpret_cast<${struct.name}&>(out);
%   for member in struct.members:
%     if member.startswith("integerDotProduct"):
        s.${member} = VK_FALSE; // none is promised to be faster than the plain arithmetic
%     else:
        std::memcpy(&s.${member}, &${owner(member)}, sizeof s.${member});
%     endif
%   endfor
    }
% endfor
}

} // namespace tepui::vk

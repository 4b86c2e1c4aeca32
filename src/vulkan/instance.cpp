// The loader's way in, and instances.
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "api/compile.h"
#include "util/error.h"
#include "util/file.h"
#include "util/print.h"
#include "vulkan/objects.h"

namespace tepui::vk {
namespace {

std::string environment(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

Config load_config() {
    std::string path = environment("TEPUI_CONFIG");
    if (path.empty()) {
        const std::string folder = environment("XDG_CONFIG_HOME");
        path = (folder.empty() ? environment("HOME") + "/.config" : folder) + "/tepui/drirc";
        if (std::error_code ignored; !std::filesystem::exists(path, ignored))
            return {};
    }
    const std::vector<uint8_t> bytes = read_file(path);
    return {std::string(bytes.begin(), bytes.end()), path};
}

void add_physical_devices(VkInstance_T& instance) {
    const std::string wanted = environment("TEPUI_TARGET");
    std::string offered;
    for (const Backend* backend : backends()) {
        const Chip& chip = backend->chip();
        if (!chip.vulkan)
            continue;
        offered += (offered.empty() ? "" : ", ") + std::string(chip.name);
        if (wanted.empty() || wanted == chip.name)
            instance.physical_devices.push_back({{}, &instance, &chip});
    }
    if (instance.physical_devices.empty() && !wanted.empty())
        fail(ErrorKind::Usage, "TEPUI_TARGET is '{}', and the devices are: {}", wanted, offered);
}

VkResult enumerate_extensions(std::span<const VkExtensionProperties> list, uint32_t* count,
                              VkExtensionProperties* out) {
    return enumerate(list.size(), count, out, [&](uint32_t i, VkExtensionProperties& entry) { entry = list[i]; });
}

} // namespace

void report(std::string_view message) {
    print_to(stderr, "tepui: {}\n", message);
}

VkResult result_of_exception(const char* command) {
    try {
        throw;
    } catch (const std::bad_alloc&) {
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    } catch (const Error& error) {
        report(command + (": " + error.describe()));
        return error.kind() == ErrorKind::Limit ? VK_ERROR_OUT_OF_DEVICE_MEMORY : VK_ERROR_INITIALIZATION_FAILED;
    } catch (const std::exception& error) {
        report(command + (": " + std::string(error.what())));
        return VK_ERROR_UNKNOWN;
    }
}

void refuse_command(const char* name) {
    fail(ErrorKind::Unsupported, "{} needs a queue or a feature that the device does not offer", name);
}

bool has_extensions(std::span<const VkExtensionProperties> offered, std::span<const char* const> wanted) {
    return std::all_of(wanted.begin(), wanted.end(), [&](std::string_view name) {
        return std::any_of(offered.begin(), offered.end(),
                           [&](const VkExtensionProperties& entry) { return name == entry.extensionName; });
    });
}

VkResult CreateInstance(const VkInstanceCreateInfo* pCreateInfo, const VkAllocationCallbacks*, VkInstance* pInstance) {
    if (!has_extensions(instance_extensions(),
                        {pCreateInfo->ppEnabledExtensionNames, pCreateInfo->enabledExtensionCount}))
        return VK_ERROR_EXTENSION_NOT_PRESENT;
    auto instance = std::make_unique<VkInstance_T>();
    if (const VkApplicationInfo* application = pCreateInfo->pApplicationInfo;
        application != nullptr && application->pApplicationName != nullptr)
        instance->application_name = application->pApplicationName;
    instance->config = load_config();
    instance->dump_dir = environment("TEPUI_DUMP_DIR");
    add_physical_devices(*instance);
    *pInstance = instance.release();
    return VK_SUCCESS;
}

void DestroyInstance(VkInstance instance, const VkAllocationCallbacks*) {
    delete instance;
}

VkResult EnumerateInstanceVersion(uint32_t* pApiVersion) {
    *pApiVersion = api_version;
    return VK_SUCCESS;
}

VkResult EnumerateInstanceExtensionProperties(const char* pLayerName, uint32_t* pPropertyCount,
                                              VkExtensionProperties* pProperties) {
    return pLayerName != nullptr ? VK_ERROR_LAYER_NOT_PRESENT
                                 : enumerate_extensions(instance_extensions(), pPropertyCount, pProperties);
}

VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice physicalDevice, const char* pLayerName,
                                            uint32_t* pPropertyCount, VkExtensionProperties* pProperties) {
    return pLayerName != nullptr
               ? VK_ERROR_LAYER_NOT_PRESENT
               : enumerate_extensions(device_extensions(*physicalDevice->chip), pPropertyCount, pProperties);
}

VkResult EnumeratePhysicalDevices(VkInstance instance, uint32_t* pPhysicalDeviceCount,
                                  VkPhysicalDevice* pPhysicalDevices) {
    return enumerate(instance->physical_devices.size(), pPhysicalDeviceCount, pPhysicalDevices,
                     [&](uint32_t i, VkPhysicalDevice& out) { out = &instance->physical_devices[i]; });
}

VkResult EnumeratePhysicalDeviceGroups(VkInstance instance, uint32_t* pPhysicalDeviceGroupCount,
                                       VkPhysicalDeviceGroupProperties* pPhysicalDeviceGroupProperties) {
    return enumerate(instance->physical_devices.size(), pPhysicalDeviceGroupCount, pPhysicalDeviceGroupProperties,
                     [&](uint32_t i, VkPhysicalDeviceGroupProperties& group) {
                         group = {group.sType, group.pNext, 1, {&instance->physical_devices[i]}, VK_FALSE};
                     });
}

PFN_vkVoidFunction GetInstanceProcAddr(VkInstance, const char* pName) {
    return find_entry_point(pName, false);
}

PFN_vkVoidFunction GetDeviceProcAddr(VkDevice, const char* pName) {
    return find_entry_point(pName, true);
}

} // namespace tepui::vk

tepui::vk::Settings VkPhysicalDevice_T::settings(const std::string& shader_hash) const {
    tepui::vk::Settings settings = instance->config.settings_for(
        {chip->name, program_invocation_short_name, instance->application_name, shader_hash});
    if (!instance->dump_dir.empty())
        settings.dump_dir = instance->dump_dir;
    return settings;
}

extern "C" {

TEPUI_API VKAPI_ATTR VkResult VKAPI_CALL vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t* pVersion) {
    *pVersion = std::min(*pVersion, 5U);
    return VK_SUCCESS;
}

TEPUI_API VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL vk_icdGetInstanceProcAddr(VkInstance instance, const char* pName) {
    return tepui::vk::GetInstanceProcAddr(instance, pName);
}

// Only for commands that the loader does not know, and it knows all of these.
TEPUI_API VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL vk_icdGetPhysicalDeviceProcAddr(VkInstance, const char*) {
    return nullptr;
}
}

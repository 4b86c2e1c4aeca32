// The Vulkan layer of `tepui exec --profile` and `--capture`. It logs the shaders of each pipeline and shader object
// just before the driver compiles them, and logs again when the driver is done. Mesa's drivers compile on the calling
// thread, so the code that they log in between is that pipeline's.
#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "mesa/layer/loader.h"
#include "util/shader_log.h"

namespace {

using namespace tepui::layer;
using tepui::shader_log::Kind;
using tepui::shader_log::Record;

struct Shader {
    uint64_t stage = 0;
    std::string entry;
    std::vector<uint64_t> constants; // ids and values
    std::shared_ptr<const std::string> module;
};
using Shaders = std::vector<Shader>;

// A table that any thread may use. What it lacks reads as empty.
template <typename Key, typename Value>
class Shared {
public:
    Value get(Key key) {
        const std::scoped_lock lock(mutex_);
        const auto found = values_.find(key);
        return found == values_.end() ? Value() : found->second;
    }
    void set(Key key, Value value) {
        const std::scoped_lock lock(mutex_);
        values_[key] = std::move(value);
    }

private:
    std::mutex mutex_;
    std::map<Key, Value> values_;
};

struct NextInstance {
    VkInstance instance;
    PFN_vkGetInstanceProcAddr find;
};

// An entry stays until the driver gives its handle out again. The tables outlive the program's own destructors.
struct Tables {
    Shared<void*, NextInstance> instances;
    Shared<void*, PFN_vkGetDeviceProcAddr> devices;
    Shared<VkShaderModule, std::shared_ptr<const std::string>> modules;
    Shared<VkPipeline, Shaders> libraries;
}& tables = *new Tables;

// An instance shares the loader's table with its physical devices.
void* dispatch_key(const void* handle) {
    return *static_cast<void* const*>(handle);
}

template <typename Function>
Function next_function(VkDevice device, const char* name) {
    return reinterpret_cast<Function>(tables.devices.get(dispatch_key(device))(device, name));
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator, VkInstance* out) {
    const auto find = take_link<VkLayerInstanceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
                          ->pfnNextGetInstanceProcAddr;
    const VkResult result =
        reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"))(info, allocator, out);
    if (result == VK_SUCCESS)
        tables.instances.set(dispatch_key(*out), {*out, find});
    return result;
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* out) {
    const auto* link = take_link<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    const auto find = link->pfnNextGetDeviceProcAddr;
    const auto create = reinterpret_cast<PFN_vkCreateDevice>(
        link->pfnNextGetInstanceProcAddr(tables.instances.get(dispatch_key(physical)).instance, "vkCreateDevice"));
    const VkResult result = create(physical, info, allocator, out);
    if (result == VK_SUCCESS)
        tables.devices.set(dispatch_key(*out), find);
    return result;
}

std::shared_ptr<const std::string> copy_code(const void* code, size_t bytes) {
    return std::make_shared<const std::string>(static_cast<const char*>(code), bytes);
}

VkResult create_module(VkDevice device, const VkShaderModuleCreateInfo* info, const VkAllocationCallbacks* allocator,
                       VkShaderModule* out) {
    const VkResult result =
        next_function<PFN_vkCreateShaderModule>(device, "vkCreateShaderModule")(device, info, allocator, out);
    if (result == VK_SUCCESS)
        tables.modules.set(*out, copy_code(info->pCode, info->codeSize));
    return result;
}

// Leaves out the stages that tepui lacks, and a module that is given only by its identifier.
void add_shader(Shaders& shaders, VkShaderStageFlagBits stage, const char* entry, const VkSpecializationInfo* constants,
                std::shared_ptr<const std::string> module) {
    if (stage > VK_SHADER_STAGE_COMPUTE_BIT || !module)
        return;
    Shader& shader = shaders.emplace_back(Shader{uint64_t(std::countr_zero(uint32_t(stage))), entry});
    shader.module = std::move(module);
    for (uint32_t i = 0; constants != nullptr && i < constants->mapEntryCount; ++i) {
        const VkSpecializationMapEntry& constant = constants->pMapEntries[i];
        uint64_t value = 0;
        std::memcpy(&value, static_cast<const char*>(constants->pData) + constant.offset,
                    std::min(constant.size, sizeof(value)));
        shader.constants.insert(shader.constants.end(), {constant.constantID, value});
    }
}

Shaders shaders_of(std::span<const VkPipelineShaderStageCreateInfo> stages) {
    Shaders shaders;
    for (const VkPipelineShaderStageCreateInfo& stage : stages) {
        const auto* given =
            find_in_chain<VkShaderModuleCreateInfo>(stage.pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
        add_shader(shaders, stage.stage, stage.pName, stage.pSpecializationInfo,
                   given != nullptr ? copy_code(given->pCode, given->codeSize) : tables.modules.get(stage.module));
    }
    return shaders;
}

Shaders shaders_of(const VkComputePipelineCreateInfo& info) {
    return shaders_of({&info.stage, 1});
}

Shaders shaders_of(const VkGraphicsPipelineCreateInfo& info) {
    const auto* parts = find_in_chain<VkGraphicsPipelineLibraryCreateInfoEXT>(
        info.pNext, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT);
    const auto* linked =
        find_in_chain<VkPipelineLibraryCreateInfoKHR>(info.pNext, VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR);
    // A library that is not for shaders may have anything in pStages.
    const bool has_stages =
        parts == nullptr || (parts->flags & (VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT |
                                             VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT)) != 0;
    Shaders shaders = shaders_of({info.pStages, has_stages ? info.stageCount : 0});
    for (uint32_t i = 0; linked != nullptr && i < linked->libraryCount; ++i)
        for (Shader& shader : tables.libraries.get(linked->pLibraries[i]))
            shaders.push_back(std::move(shader));
    return shaders;
}

template <typename Create>
VkResult logged(const Shaders& shaders, Create create) {
    Record record(Kind::Pipeline);
    for (const Shader& shader : shaders)
        record.number(shader.stage)
            .text(shader.entry)
            .bytes(shader.constants.data(), shader.constants.size() * sizeof(uint64_t))
            .text(*shader.module);
    record.append();
    const VkResult result = create();
    Record(Kind::PipelineEnd).append();
    return result;
}

// They are created one by one, and without the program's cache, whose code would never be logged.
template <typename Info>
VkResult create_pipelines(VkDevice device, VkPipelineCache, uint32_t count, const Info* infos,
                          const VkAllocationCallbacks* allocator, VkPipeline* out) {
    const auto create = next_function<decltype(&create_pipelines<Info>)>(
        device,
        std::is_same_v<Info, VkComputePipelineCreateInfo> ? "vkCreateComputePipelines" : "vkCreateGraphicsPipelines");
    std::fill_n(out, count, VkPipeline{});
    VkResult worst = VK_SUCCESS;
    for (uint32_t i = 0; i < count; ++i) {
        const Shaders shaders = shaders_of(infos[i]);
        const VkResult result = logged(shaders, [&] { return create(device, {}, 1, &infos[i], allocator, &out[i]); });
        if (result == VK_SUCCESS) {
            tables.libraries.set(out[i], shaders);
            continue;
        }
        worst = worst < 0 ? worst : result;
        if ((infos[i].flags & VK_PIPELINE_CREATE_EARLY_RETURN_ON_FAILURE_BIT) != 0)
            break;
    }
    return worst;
}

// Linked shaders must be created in one call, and any others are created one by one.
VkResult create_shader_objects(VkDevice device, uint32_t count, const VkShaderCreateInfoEXT* infos,
                               const VkAllocationCallbacks* allocator, VkShaderEXT* out) {
    const auto create = next_function<PFN_vkCreateShadersEXT>(device, "vkCreateShadersEXT");
    uint32_t together = 1;
    for (const VkShaderCreateInfoEXT& info : std::span(infos, count))
        together = (info.flags & VK_SHADER_CREATE_LINK_STAGE_BIT_EXT) != 0 ? count : together;
    std::fill_n(out, count, VkShaderEXT{});
    VkResult result = VK_SUCCESS;
    for (uint32_t first = 0; first < count && result == VK_SUCCESS; first += together) {
        Shaders shaders;
        for (const VkShaderCreateInfoEXT& info : std::span(infos + first, together))
            if (info.codeType == VK_SHADER_CODE_TYPE_SPIRV_EXT)
                add_shader(shaders, info.stage, info.pName, info.pSpecializationInfo,
                           copy_code(info.pCode, info.codeSize));
        result = logged(shaders, [&] { return create(device, together, infos + first, allocator, out + first); });
    }
    return result;
}

PFN_vkVoidFunction device_function(VkDevice device, const char* name) {
    const std::string_view wanted = name;
    const auto next = next_function<PFN_vkVoidFunction>(device, name);
    return wanted == "vkGetDeviceProcAddr"         ? untyped(device_function)
           : next == nullptr                       ? nullptr
           : wanted == "vkCreateShaderModule"      ? untyped(create_module)
           : wanted == "vkCreateGraphicsPipelines" ? untyped(create_pipelines<VkGraphicsPipelineCreateInfo>)
           : wanted == "vkCreateComputePipelines"  ? untyped(create_pipelines<VkComputePipelineCreateInfo>)
           : wanted == "vkCreateShadersEXT"        ? untyped(create_shader_objects)
                                                   : next;
}

PFN_vkVoidFunction instance_function(VkInstance instance, const char* name) {
    const std::string_view wanted = name;
    return wanted == "vkGetInstanceProcAddr" ? untyped(instance_function)
           : wanted == "vkCreateInstance"    ? untyped(create_instance)
           : wanted == "vkCreateDevice"      ? untyped(create_device)
           : instance != nullptr             ? tables.instances.get(dispatch_key(instance)).find(instance, name)
                                             : nullptr;
}

} // namespace

[[gnu::visibility("default")]] VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* interface) {
    return negotiate(*interface, instance_function, device_function);
}

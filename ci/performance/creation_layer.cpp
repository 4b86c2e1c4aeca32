// A Vulkan layer that times the pipelines which another program creates. It is how OpenGL shaders are timed on a driver
// under zink, with the state that zink gives them and without zink's own compiling.
//
// Each whole pipeline is created once with statistics, for the program, and then TEPUI_CREATIONS times without. As
// create-pipelines prints them, the file TEPUI_EVENTS gets "attempt" before each creation and "created MILLISECONDS",
// the least processor time, after the last. The layer serves one instance and one device at a time.
#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string_view>

#include "mesa/layer/loader.h"

namespace {

using namespace tepui::layer;

PFN_vkGetInstanceProcAddr next_instance_function;
PFN_vkGetDeviceProcAddr next_device_function;
VkInstance current_instance;

double thread_milliseconds() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return double(now.tv_sec) * 1e3 + double(now.tv_nsec) / 1e6;
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator, VkInstance* out) {
    next_instance_function =
        take_link<VkLayerInstanceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
            ->pfnNextGetInstanceProcAddr;
    const auto create = reinterpret_cast<PFN_vkCreateInstance>(next_instance_function(nullptr, "vkCreateInstance"));
    const VkResult result = create(info, allocator, out);
    current_instance = *out;
    return result;
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* out) {
    next_device_function = take_link<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO)
                               ->pfnNextGetDeviceProcAddr;
    return reinterpret_cast<PFN_vkCreateDevice>(next_instance_function(current_instance, "vkCreateDevice"))(
        physical, info, allocator, out);
}

template <typename Info>
VkResult create_pipelines(VkDevice device, VkPipelineCache cache, uint32_t count, const Info* infos,
                          const VkAllocationCallbacks* allocator, VkPipeline* out) {
    const char* name = infos->sType == VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO ? "vkCreateComputePipelines"
                                                                                      : "vkCreateGraphicsPipelines";
    const auto create = reinterpret_cast<decltype(&create_pipelines<Info>)>(next_device_function(device, name));
    const auto destroy = reinterpret_cast<PFN_vkDestroyPipeline>(next_device_function(device, "vkDestroyPipeline"));
    const char *events = std::getenv("TEPUI_EVENTS"), *repeats = std::getenv("TEPUI_CREATIONS");
    if (events == nullptr || repeats == nullptr || count != 1 ||
        (infos->flags & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR) != 0)
        return create(device, cache, count, infos, allocator, out);

    std::ofstream log(events, std::ios::app);
    double fastest = 1e9;
    const auto attempt = [&](VkPipelineCreateFlags statistics, VkPipeline* pipeline) {
        Info info = *infos;
        info.flags = (info.flags & ~VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR) | statistics;
        log << "attempt" << std::endl;
        const double start = thread_milliseconds();
        const VkResult result = create(device, VK_NULL_HANDLE, 1, &info, allocator, pipeline);
        fastest = std::min(fastest, thread_milliseconds() - start);
        return result;
    };
    const VkResult result = attempt(VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR, out);
    // The driver keeps a pipeline's code only while the pipeline lives, so each attempt compiles again.
    for (long left = std::strtol(repeats, nullptr, 10); left > 0 && result == VK_SUCCESS; --left) {
        VkPipeline pipeline = VK_NULL_HANDLE;
        attempt(0, &pipeline);
        destroy(device, pipeline, allocator);
    }
    log << "created " << fastest << '\n';
    return result;
}

PFN_vkVoidFunction device_function(VkDevice device, const char* name) {
    const std::string_view wanted = name;
    return wanted == "vkGetDeviceProcAddr"         ? untyped(device_function)
           : wanted == "vkCreateGraphicsPipelines" ? untyped(create_pipelines<VkGraphicsPipelineCreateInfo>)
           : wanted == "vkCreateComputePipelines"  ? untyped(create_pipelines<VkComputePipelineCreateInfo>)
                                                   : next_device_function(device, name);
}

PFN_vkVoidFunction instance_function(VkInstance instance, const char* name) {
    const std::string_view wanted = name;
    return wanted == "vkGetInstanceProcAddr" ? untyped(instance_function)
           : wanted == "vkCreateInstance"    ? untyped(create_instance)
           : wanted == "vkCreateDevice"      ? untyped(create_device)
           : instance != nullptr             ? next_instance_function(instance, name)
                                             : nullptr;
}

} // namespace

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* interface) {
    return negotiate(*interface, instance_function, device_function);
}

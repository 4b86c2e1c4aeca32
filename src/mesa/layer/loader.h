// How a Vulkan layer deals with the loader. The profiler's layer and the benchmark's share it.
#pragma once

#include <vulkan/vk_layer.h>

namespace tepui::layer {

template <typename Info>
const Info* find_in_chain(const void* chain, VkStructureType type) {
    const auto* info = static_cast<const VkBaseInStructure*>(chain);
    while (info != nullptr && info->sType != type)
        info = info->pNext;
    return reinterpret_cast<const Info*>(info);
}

// The loader's link to the next layer, which is stepped over for that layer's sake.
template <typename LoaderInfo>
auto take_link(const void* chain, VkStructureType type) {
    const auto* info = find_in_chain<LoaderInfo>(chain, type);
    while (info->function != VK_LAYER_LINK_INFO)
        info = find_in_chain<LoaderInfo>(info->pNext, type);
    auto* link = info->u.pLayerInfo;
    const_cast<LoaderInfo*>(info)->u.pLayerInfo = link->pNext;
    return link;
}

template <typename Function>
PFN_vkVoidFunction untyped(Function* function) {
    return reinterpret_cast<PFN_vkVoidFunction>(function);
}

// Gives the loader the two functions through which it finds all the layer's others.
inline VkResult negotiate(VkNegotiateLayerInterface& interface, PFN_vkGetInstanceProcAddr instance_function,
                          PFN_vkGetDeviceProcAddr device_function) {
    interface.loaderLayerInterfaceVersion = 2;
    interface.pfnGetInstanceProcAddr = instance_function;
    interface.pfnGetDeviceProcAddr = device_function;
    return VK_SUCCESS;
}

} // namespace tepui::layer

// What a device says of itself, apart from its limits and its formats.
#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "util/text.h"
#include "vulkan/objects.h"

namespace tepui::vk {
namespace {

// Every address is below 4 GiB, because V3D's are 32 bits wide.
constexpr VkDeviceSize heap_bytes = VkDeviceSize{3} << 30;

VkPhysicalDeviceVulkan11Properties properties_11(const VkPhysicalDevice_T& device) {
    VkPhysicalDeviceVulkan11Properties properties{};
    std::memcpy(properties.deviceUUID, digest_of(device.chip->name).data(), VK_UUID_SIZE);
    std::memcpy(properties.driverUUID, digest_of(tepui_version()).data(), VK_UUID_SIZE);
    const ChipFeatures& features = device.chip->features;
    const uint32_t asked = device.settings("").wave_size;
    properties.subgroupSize = asked != 0 && asked == features.other_subgroup_size ? asked : features.subgroup_size;
    properties.subgroupSupportedStages = VK_SHADER_STAGE_COMPUTE_BIT;
    properties.subgroupSupportedOperations =
        VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_VOTE_BIT | VK_SUBGROUP_FEATURE_ARITHMETIC_BIT |
        VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT |
        VK_SUBGROUP_FEATURE_CLUSTERED_BIT | VK_SUBGROUP_FEATURE_QUAD_BIT;
    properties.maxPerSetDescriptors = many_descriptors;
    properties.maxMemoryAllocationSize = max_allocation_bytes;
    // Vulkan's minimums, which only a graphics queue could reach.
    properties.maxMultiviewViewCount = 6;
    properties.maxMultiviewInstanceIndex = (1U << 27) - 1;
    return properties;
}

void set_float_controls(VkPhysicalDeviceVulkan12Properties& properties, FeatureSet features) {
    using enum ShaderFeature;
    const auto has = [&](ShaderFeature feature) { return VkBool32{features.has(feature)}; };
    properties.denormBehaviorIndependence = properties.roundingModeIndependence =
        VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
    properties.shaderSignedZeroInfNanPreserveFloat16 = properties.shaderSignedZeroInfNanPreserveFloat32 = VK_TRUE;
    properties.shaderRoundingModeRTEFloat16 = properties.shaderRoundingModeRTEFloat32 = VK_TRUE;
    properties.shaderSignedZeroInfNanPreserveFloat64 = properties.shaderRoundingModeRTEFloat64 = has(Float64);
    properties.shaderDenormPreserveFloat16 = has(PreserveDenormals16);
    properties.shaderDenormPreserveFloat32 = has(PreserveDenormals32);
    properties.shaderDenormPreserveFloat64 = has(Float64);
    properties.shaderDenormFlushToZeroFloat16 = properties.shaderDenormFlushToZeroFloat32 = has(FlushDenormals);
    properties.shaderDenormFlushToZeroFloat64 = has(FlushDenormals64);
    properties.shaderRoundingModeRTZFloat16 = properties.shaderRoundingModeRTZFloat32 = has(RoundTowardsZero);
    properties.shaderRoundingModeRTZFloat64 = has(RoundTowardsZero) & has(Float64);
}

VkPhysicalDeviceVulkan12Properties properties_12(const Chip& chip) {
    VkPhysicalDeviceVulkan12Properties properties{};
    set_text(properties.driverName, "tepui");
    set_text(properties.driverInfo,
             fmt::format("tepui {}, simulated; not a conformant implementation", tepui_version()));
    set_float_controls(properties, chip.compiles);
    properties.maxTimelineSemaphoreValueDifference = UINT64_MAX;
    // These bound every layout, also one that has no update-after-bind descriptor.
    properties.maxPerStageDescriptorUpdateAfterBindSamplers = properties.maxDescriptorSetUpdateAfterBindSamplers =
        many_descriptors;
    properties.maxPerStageDescriptorUpdateAfterBindUniformBuffers =
        properties.maxDescriptorSetUpdateAfterBindUniformBuffers = many_descriptors;
    properties.maxPerStageDescriptorUpdateAfterBindStorageBuffers =
        properties.maxDescriptorSetUpdateAfterBindStorageBuffers = many_descriptors;
    properties.maxPerStageDescriptorUpdateAfterBindSampledImages =
        properties.maxDescriptorSetUpdateAfterBindSampledImages = many_descriptors;
    properties.maxPerStageDescriptorUpdateAfterBindStorageImages =
        properties.maxDescriptorSetUpdateAfterBindStorageImages = many_descriptors;
    properties.maxDescriptorSetUpdateAfterBindUniformBuffersDynamic = many_descriptors;
    properties.maxDescriptorSetUpdateAfterBindStorageBuffersDynamic = many_descriptors;
    properties.maxPerStageDescriptorUpdateAfterBindInputAttachments =
        properties.maxDescriptorSetUpdateAfterBindInputAttachments = many_descriptors;
    properties.maxPerStageUpdateAfterBindResources = many_descriptors;
    // Vulkan's minimums, which only a graphics queue could reach.
    properties.supportedDepthResolveModes = properties.supportedStencilResolveModes = VK_RESOLVE_MODE_SAMPLE_ZERO_BIT;
    properties.framebufferIntegerColorSampleCounts = VK_SAMPLE_COUNT_1_BIT;
    return properties;
}

} // namespace

Digest digest_of(std::string_view bytes) {
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, XXH3_128bits(bytes.data(), bytes.size()));
    return std::to_array(canonical.digest);
}

void GetPhysicalDeviceFeatures(VkPhysicalDevice physicalDevice, VkPhysicalDeviceFeatures* pFeatures) {
    fill_features(*physicalDevice->chip, *pFeatures);
}

void GetPhysicalDeviceFeatures2(VkPhysicalDevice physicalDevice, VkPhysicalDeviceFeatures2* pFeatures) {
    fill_features(*physicalDevice->chip, pFeatures->features);
    for (auto* link = static_cast<VkBaseOutStructure*>(pFeatures->pNext); link != nullptr; link = link->pNext)
        fill_features(*physicalDevice->chip, *link);
}

void GetPhysicalDeviceProperties(VkPhysicalDevice physicalDevice, VkPhysicalDeviceProperties* pProperties) {
    const Chip& chip = *physicalDevice->chip;
    *pProperties = {};
    pProperties->apiVersion = api_version;
    pProperties->driverVersion = 1;
    // No vendor is claimed: applications would apply workarounds for that vendor's own drivers.
    pProperties->deviceType = VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU;
    set_text(pProperties->deviceName, fmt::format("tepui {} ({}, simulated)", chip.name, chip.hardware));
    std::memcpy(pProperties->pipelineCacheUUID, physicalDevice->cache_uuid().data(), VK_UUID_SIZE);
    pProperties->limits = limits_of(chip);
}

void GetPhysicalDeviceProperties2(VkPhysicalDevice physicalDevice, VkPhysicalDeviceProperties2* pProperties) {
    GetPhysicalDeviceProperties(physicalDevice, &pProperties->properties);
    for (auto* link = static_cast<VkBaseOutStructure*>(pProperties->pNext); link != nullptr; link = link->pNext)
        fill_properties(*link, properties_11(*physicalDevice), properties_12(*physicalDevice->chip));
}

void GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice, uint32_t* pQueueFamilyPropertyCount,
                                            VkQueueFamilyProperties* pQueueFamilyProperties) {
    enumerate(1, pQueueFamilyPropertyCount, pQueueFamilyProperties, [](uint32_t, VkQueueFamilyProperties& family) {
        family = {VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT, 1, 64, {1, 1, 1}};
    });
}

void GetPhysicalDeviceQueueFamilyProperties2(VkPhysicalDevice physicalDevice, uint32_t* pQueueFamilyPropertyCount,
                                             VkQueueFamilyProperties2* pQueueFamilyProperties) {
    GetPhysicalDeviceQueueFamilyProperties(
        physicalDevice, pQueueFamilyPropertyCount,
        pQueueFamilyProperties != nullptr ? &pQueueFamilyProperties->queueFamilyProperties : nullptr);
}

void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice, VkPhysicalDeviceMemoryProperties* pMemoryProperties) {
    constexpr VkMemoryPropertyFlags everything =
        VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
        VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    *pMemoryProperties = {1, {{everything, 0}}, 1, {{heap_bytes, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}}};
}

void GetPhysicalDeviceMemoryProperties2(VkPhysicalDevice physicalDevice,
                                        VkPhysicalDeviceMemoryProperties2* pMemoryProperties) {
    GetPhysicalDeviceMemoryProperties(physicalDevice, &pMemoryProperties->memoryProperties);
}

void GetPhysicalDeviceExternalBufferProperties(VkPhysicalDevice,
                                               const VkPhysicalDeviceExternalBufferInfo* pExternalBufferInfo,
                                               VkExternalBufferProperties* pExternalBufferProperties) {
    pExternalBufferProperties->externalMemoryProperties = {
        0, 0, VkExternalMemoryHandleTypeFlags(pExternalBufferInfo->handleType)};
}

void GetPhysicalDeviceExternalFenceProperties(VkPhysicalDevice, const VkPhysicalDeviceExternalFenceInfo*,
                                              VkExternalFenceProperties* pExternalFenceProperties) {
    *pExternalFenceProperties = {pExternalFenceProperties->sType, pExternalFenceProperties->pNext};
}

void GetPhysicalDeviceExternalSemaphoreProperties(VkPhysicalDevice, const VkPhysicalDeviceExternalSemaphoreInfo*,
                                                  VkExternalSemaphoreProperties* pExternalSemaphoreProperties) {
    *pExternalSemaphoreProperties = {pExternalSemaphoreProperties->sType, pExternalSemaphoreProperties->pNext};
}

} // namespace tepui::vk

tepui::vk::Digest VkPhysicalDevice_T::cache_uuid() const {
    return tepui::vk::digest_of(fmt::format("tepui {} {}", tepui_version(), chip->name));
}

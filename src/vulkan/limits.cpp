// VkPhysicalDeviceLimits. The limits of workgroups, push constants and storage buffers are the chip's; the other
// compute limits are the simulators'.
#include "vulkan/objects.h"

namespace tepui::vk {
namespace {

void set_memory_limits(VkPhysicalDeviceLimits& limits, const Chip& chip) {
    limits.maxUniformBufferRange = 1U << 16;
    limits.maxStorageBufferRange = std::min<uint32_t>(chip.vulkan->storage_buffer_bytes, max_allocation_bytes);
    limits.maxTexelBufferElements = 1U << 24;
    limits.maxPushConstantsSize = std::min(chip.vulkan->push_constant_bytes, max_push_bytes);
    limits.maxMemoryAllocationCount = 1U << 16;
    limits.bufferImageGranularity = limits.nonCoherentAtomSize = 1;
    limits.minMemoryMapAlignment = memory_alignment;
    limits.minTexelBufferOffsetAlignment = limits.minUniformBufferOffsetAlignment =
        limits.minStorageBufferOffsetAlignment = memory_alignment;
    limits.optimalBufferCopyOffsetAlignment = limits.optimalBufferCopyRowPitchAlignment = 1;
}

void set_descriptor_limits(VkPhysicalDeviceLimits& limits) {
    limits.maxBoundDescriptorSets = max_bound_sets;
    limits.maxPerStageDescriptorSamplers = limits.maxPerStageDescriptorSampledImages =
        limits.maxPerStageDescriptorStorageImages = limits.maxPerStageDescriptorStorageBuffers = 16;
    limits.maxPerStageDescriptorUniformBuffers = 12;
    limits.maxPerStageResources = 128;
    // These count the descriptors of all stages in a pipeline layout, which has no limit of its own.
    limits.maxDescriptorSetSamplers = limits.maxDescriptorSetSampledImages = limits.maxDescriptorSetStorageImages =
        many_descriptors;
    limits.maxDescriptorSetUniformBuffers = limits.maxDescriptorSetUniformBuffersDynamic = many_descriptors;
    limits.maxDescriptorSetStorageBuffers = limits.maxDescriptorSetStorageBuffersDynamic = many_descriptors;
}

void set_image_limits(VkPhysicalDeviceLimits& limits) {
    limits.maxImageDimension1D = limits.maxImageDimension2D = limits.maxImageDimensionCube = max_image_side;
    limits.maxImageDimension3D = limits.maxImageArrayLayers = max_image_layers;
    limits.maxSamplerAllocationCount = 1U << 16;
    limits.subTexelPrecisionBits = limits.mipmapPrecisionBits = 8;
    limits.maxSamplerLodBias = 14;
    limits.maxSamplerAnisotropy = 1;
    limits.minTexelOffset = limits.minTexelGatherOffset = -8;
    limits.maxTexelOffset = limits.maxTexelGatherOffset = 7;
    limits.sampledImageIntegerSampleCounts = limits.storageImageSampleCounts = VK_SAMPLE_COUNT_1_BIT;
}

void set_compute_limits(VkPhysicalDeviceLimits& limits, const Chip& chip) {
    limits.maxComputeSharedMemorySize = chip.vulkan->shared_bytes;
    limits.maxComputeWorkGroupInvocations = chip.limits.workgroup_invocations;
    std::fill_n(limits.maxComputeWorkGroupCount, 3, max_workgroup_count);
    std::fill_n(limits.maxComputeWorkGroupSize, 3,
                std::min(chip.limits.workgroup_invocations, chip.limits.workgroup_side));
    limits.timestampComputeAndGraphics = VK_TRUE;
    limits.timestampPeriod = 1;
    limits.discreteQueuePriorities = 2;
}

// Vulkan sets minimums for these on every device. Only a graphics queue could reach them, and there is none.
void set_graphics_minimums(VkPhysicalDeviceLimits& limits) {
    limits.maxPerStageDescriptorInputAttachments = limits.maxDescriptorSetInputAttachments = 4;
    limits.maxVertexInputAttributes = limits.maxVertexInputBindings = 16;
    limits.maxVertexInputAttributeOffset = 2047;
    limits.maxVertexInputBindingStride = 2048;
    limits.maxVertexOutputComponents = limits.maxFragmentInputComponents = 64;
    limits.maxFragmentOutputAttachments = limits.maxFragmentCombinedOutputResources = limits.maxColorAttachments = 4;
    limits.subPixelPrecisionBits = 4;
    limits.maxDrawIndexedIndexValue = (1U << 24) - 1;
    limits.maxDrawIndirectCount = limits.maxViewports = limits.maxSampleMaskWords = 1;
    limits.maxFramebufferWidth = limits.maxFramebufferHeight = 4096;
    limits.maxFramebufferLayers = 256;
    std::fill_n(limits.maxViewportDimensions, 2, 4096);
    limits.viewportBoundsRange[0] = -8192;
    limits.viewportBoundsRange[1] = 8191;
    std::fill_n(limits.pointSizeRange, 2, 1.0F);
    std::fill_n(limits.lineWidthRange, 2, 1.0F);
    // An image can have several samples only if its format can be an attachment, and none can.
    limits.framebufferColorSampleCounts = limits.framebufferDepthSampleCounts = limits.framebufferStencilSampleCounts =
        limits.framebufferNoAttachmentsSampleCounts = VK_SAMPLE_COUNT_1_BIT | VK_SAMPLE_COUNT_4_BIT;
    limits.sampledImageColorSampleCounts = limits.sampledImageDepthSampleCounts =
        limits.sampledImageStencilSampleCounts = VK_SAMPLE_COUNT_1_BIT | VK_SAMPLE_COUNT_4_BIT;
}

} // namespace

VkPhysicalDeviceLimits limits_of(const Chip& chip) {
    VkPhysicalDeviceLimits limits{};
    set_memory_limits(limits, chip);
    set_descriptor_limits(limits);
    set_image_limits(limits);
    set_compute_limits(limits, chip);
    set_graphics_minimums(limits);
    return limits;
}

} // namespace tepui::vk

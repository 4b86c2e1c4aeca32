// What Vulkan 1.2 requires of every device, from the specification's chapters on features, limits and formats.
#include "vulkan/tests/fixture.h"

namespace tepui::vk::testing {
namespace {

TEST_P(Driver, HasTheRequiredFeatures) {
    const TestClient client;
    VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &v12};
    VkPhysicalDeviceFeatures2 v10{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &v11};
    vkGetPhysicalDeviceFeatures2(client.physical, &v10);
    EXPECT_TRUE(v10.features.robustBufferAccess);
    EXPECT_TRUE(v10.features.textureCompressionETC2); // or another family of compressed formats
    EXPECT_TRUE(v11.multiview);
    EXPECT_TRUE(v12.subgroupBroadcastDynamicId);
    EXPECT_TRUE(v12.imagelessFramebuffer);
    EXPECT_TRUE(v12.uniformBufferStandardLayout);
    EXPECT_TRUE(v12.shaderSubgroupExtendedTypes);
    EXPECT_TRUE(v12.separateDepthStencilLayouts);
    EXPECT_TRUE(v12.hostQueryReset);
    EXPECT_TRUE(v12.timelineSemaphore);
}

struct LimitBound {
    const char* name;
    double value;
    double least;
    double most = 1e30;
};

#define AT_LEAST(limit, least)                                                                                         \
    LimitBound {                                                                                                       \
#limit, double(limits.limit), least                                                                            \
    }
#define AT_MOST(limit, most)                                                                                           \
    LimitBound {                                                                                                       \
#limit, double(limits.limit), -1e30, most                                                                      \
    }

void expect_within(std::initializer_list<LimitBound> bounds) {
    for (const LimitBound& bound : bounds)
        EXPECT_TRUE(bound.value >= bound.least && bound.value <= bound.most) << bound.name << " is " << bound.value;
}

TEST_P(Driver, MeetsTheRequiredLimits) {
    const TestClient client;
    const VkPhysicalDeviceLimits& limits = client.limits;
    // clang-format off
    expect_within({
        AT_LEAST(maxImageDimension1D, 4096), AT_LEAST(maxImageDimension2D, 4096), AT_LEAST(maxImageDimension3D, 256),
        AT_LEAST(maxImageDimensionCube, 4096), AT_LEAST(maxImageArrayLayers, 256),
        AT_LEAST(maxTexelBufferElements, 65536), AT_LEAST(maxUniformBufferRange, 16384),
        AT_LEAST(maxStorageBufferRange, 1 << 27), AT_LEAST(maxPushConstantsSize, 128),
        AT_LEAST(maxMemoryAllocationCount, 4096), AT_LEAST(maxSamplerAllocationCount, 4000),
        AT_MOST(bufferImageGranularity, 131072), AT_LEAST(maxBoundDescriptorSets, 4),
        AT_LEAST(maxPerStageDescriptorSamplers, 16), AT_LEAST(maxPerStageDescriptorUniformBuffers, 12),
        AT_LEAST(maxPerStageDescriptorStorageBuffers, 4), AT_LEAST(maxPerStageDescriptorSampledImages, 16),
        AT_LEAST(maxPerStageDescriptorStorageImages, 4), AT_LEAST(maxPerStageDescriptorInputAttachments, 4),
        AT_LEAST(maxPerStageResources, 128), AT_LEAST(maxDescriptorSetSamplers, 96),
        AT_LEAST(maxDescriptorSetUniformBuffers, 72), AT_LEAST(maxDescriptorSetUniformBuffersDynamic, 8),
        AT_LEAST(maxDescriptorSetStorageBuffers, 24), AT_LEAST(maxDescriptorSetStorageBuffersDynamic, 4),
        AT_LEAST(maxDescriptorSetSampledImages, 96), AT_LEAST(maxDescriptorSetStorageImages, 24),
        AT_LEAST(maxDescriptorSetInputAttachments, 4), AT_LEAST(maxVertexInputAttributes, 16),
        AT_LEAST(maxVertexInputBindings, 16), AT_LEAST(maxVertexInputAttributeOffset, 2047),
        AT_LEAST(maxVertexInputBindingStride, 2048), AT_LEAST(maxVertexOutputComponents, 64),
        AT_LEAST(maxFragmentInputComponents, 64), AT_LEAST(maxFragmentOutputAttachments, 4),
        AT_LEAST(maxFragmentCombinedOutputResources, 4), AT_LEAST(maxComputeSharedMemorySize, 16384),
        AT_LEAST(maxComputeWorkGroupCount[0], 65535), AT_LEAST(maxComputeWorkGroupCount[1], 65535),
        AT_LEAST(maxComputeWorkGroupCount[2], 65535), AT_LEAST(maxComputeWorkGroupInvocations, 128),
        AT_LEAST(maxComputeWorkGroupSize[0], 128), AT_LEAST(maxComputeWorkGroupSize[1], 128),
        AT_LEAST(maxComputeWorkGroupSize[2], 64), AT_LEAST(subPixelPrecisionBits, 4),
        AT_LEAST(subTexelPrecisionBits, 4), AT_LEAST(mipmapPrecisionBits, 4),
        AT_LEAST(maxDrawIndexedIndexValue, (1 << 24) - 1), AT_LEAST(maxDrawIndirectCount, 1),
        AT_LEAST(maxSamplerLodBias, 2), AT_LEAST(maxSamplerAnisotropy, 1), AT_LEAST(maxViewports, 1),
        AT_LEAST(maxViewportDimensions[0], 4096), AT_LEAST(maxViewportDimensions[1], 4096),
        AT_MOST(viewportBoundsRange[0], -8192), AT_LEAST(viewportBoundsRange[1], 8191),
        AT_LEAST(minMemoryMapAlignment, 64), AT_MOST(minTexelBufferOffsetAlignment, 256),
        AT_MOST(minUniformBufferOffsetAlignment, 256), AT_MOST(minStorageBufferOffsetAlignment, 256),
        AT_MOST(minTexelOffset, -8), AT_LEAST(maxTexelOffset, 7), AT_MOST(minTexelGatherOffset, -8),
        AT_LEAST(maxTexelGatherOffset, 7), AT_LEAST(maxFramebufferWidth, 4096), AT_LEAST(maxFramebufferHeight, 4096),
        AT_LEAST(maxFramebufferLayers, 256), AT_LEAST(maxColorAttachments, 4), AT_LEAST(maxSampleMaskWords, 1),
        AT_LEAST(discreteQueuePriorities, 2), AT_LEAST(pointSizeRange[1], 1), AT_LEAST(lineWidthRange[1], 1),
        AT_MOST(nonCoherentAtomSize, 256), AT_LEAST(sampledImageIntegerSampleCounts & 1, 1),
        AT_LEAST(storageImageSampleCounts & 1, 1), AT_LEAST(sampledImageColorSampleCounts & 5, 5),
        AT_LEAST(sampledImageDepthSampleCounts & 5, 5), AT_LEAST(sampledImageStencilSampleCounts & 5, 5),
        AT_LEAST(framebufferColorSampleCounts & 5, 5), AT_LEAST(framebufferDepthSampleCounts & 5, 5),
        AT_LEAST(framebufferStencilSampleCounts & 5, 5), AT_LEAST(framebufferNoAttachmentsSampleCounts & 5, 5),
    });
    // clang-format on
    const VkPhysicalDeviceVulkan11Properties v11 = client.properties_11();
    EXPECT_GE(v11.maxMultiviewViewCount, 6U);
    EXPECT_GE(v11.maxMultiviewInstanceIndex, (1U << 27) - 1);
    EXPECT_GE(v11.maxPerSetDescriptors, 1024U);
    EXPECT_GE(v11.maxMemoryAllocationSize, 1U << 30);
    const VkPhysicalDeviceVulkan12Properties v12 = client.properties_12();
    EXPECT_GE(v12.maxTimelineSemaphoreValueDifference, (1U << 31) - 1);
    EXPECT_TRUE(v12.framebufferIntegerColorSampleCounts & VK_SAMPLE_COUNT_1_BIT);
    EXPECT_TRUE(v12.supportedDepthResolveModes & v12.supportedStencilResolveModes & VK_RESOLVE_MODE_SAMPLE_ZERO_BIT);
}

// The features of attachments, blits and vertex buffers need a graphics queue.
TEST_P(Driver, HasTheRequiredFormatFeaturesThatAComputeQueueCanUse) {
    const TestClient client;
    constexpr VkFormatFeatureFlags2 sampled = VK_FORMAT_FEATURE_2_SAMPLED_IMAGE_BIT |
                                              VK_FORMAT_FEATURE_2_TRANSFER_SRC_BIT |
                                              VK_FORMAT_FEATURE_2_TRANSFER_DST_BIT;
    constexpr VkFormatFeatureFlags2 filtered = sampled | VK_FORMAT_FEATURE_2_SAMPLED_IMAGE_FILTER_LINEAR_BIT;
    constexpr VkFormatFeatureFlags2 stored = VK_FORMAT_FEATURE_2_STORAGE_IMAGE_BIT;
    constexpr VkFormatFeatureFlags2 fetched = VK_FORMAT_FEATURE_2_UNIFORM_TEXEL_BUFFER_BIT;
    constexpr VkFormatFeatureFlags2 everywhere = fetched | stored | VK_FORMAT_FEATURE_2_STORAGE_TEXEL_BUFFER_BIT;
    constexpr VkFormatFeatureFlags2 atomic =
        VK_FORMAT_FEATURE_2_STORAGE_IMAGE_ATOMIC_BIT | VK_FORMAT_FEATURE_2_STORAGE_TEXEL_BUFFER_ATOMIC_BIT;
    const auto require = [&](VkFormatFeatureFlags2 wanted, std::initializer_list<VkFormat> formats) {
        for (const VkFormat format : formats) {
            const VkFormatProperties3 features = client.format_features(format);
            EXPECT_EQ((features.optimalTilingFeatures | features.bufferFeatures) & wanted, wanted)
                << "format " << format;
        }
    };
    require(filtered, {VK_FORMAT_B4G4R4A4_UNORM_PACK16, VK_FORMAT_R5G6B5_UNORM_PACK16, VK_FORMAT_A1R5G5B5_UNORM_PACK16,
                       VK_FORMAT_R8G8B8A8_SRGB, VK_FORMAT_B8G8R8A8_SRGB, VK_FORMAT_A8B8G8R8_SRGB_PACK32,
                       VK_FORMAT_E5B9G9R9_UFLOAT_PACK32});
    require(sampled | VK_FORMAT_FEATURE_2_SAMPLED_IMAGE_DEPTH_COMPARISON_BIT,
            {VK_FORMAT_D16_UNORM, VK_FORMAT_D32_SFLOAT});
    require(filtered | fetched, {VK_FORMAT_B8G8R8A8_UNORM});
    // shaderStorageImageExtendedFormats asks for the storage feature of these.
    require(stored, {VK_FORMAT_R16_UNORM, VK_FORMAT_R16_SNORM, VK_FORMAT_R16G16_UNORM, VK_FORMAT_R16G16_SNORM,
                     VK_FORMAT_R16G16B16A16_UNORM, VK_FORMAT_R16G16B16A16_SNORM});
    require(filtered | fetched | stored,
            {VK_FORMAT_R8_UNORM, VK_FORMAT_R8_SNORM, VK_FORMAT_R8G8_UNORM, VK_FORMAT_R8G8_SNORM, VK_FORMAT_R16_SFLOAT,
             VK_FORMAT_R16G16_SFLOAT, VK_FORMAT_A2B10G10R10_UNORM_PACK32, VK_FORMAT_B10G11R11_UFLOAT_PACK32});
    require(sampled | fetched | stored,
            {VK_FORMAT_R8_UINT, VK_FORMAT_R8_SINT, VK_FORMAT_R8G8_UINT, VK_FORMAT_R8G8_SINT, VK_FORMAT_R16_UINT,
             VK_FORMAT_R16_SINT, VK_FORMAT_R16G16_UINT, VK_FORMAT_R16G16_SINT, VK_FORMAT_A2B10G10R10_UINT_PACK32});
    require(filtered | everywhere, {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_R8G8B8A8_SNORM, VK_FORMAT_A8B8G8R8_UNORM_PACK32,
                                    VK_FORMAT_A8B8G8R8_SNORM_PACK32, VK_FORMAT_R16G16B16A16_SFLOAT});
    require(sampled | everywhere,
            {VK_FORMAT_R8G8B8A8_UINT, VK_FORMAT_R8G8B8A8_SINT, VK_FORMAT_A8B8G8R8_UINT_PACK32,
             VK_FORMAT_A8B8G8R8_SINT_PACK32, VK_FORMAT_R16G16B16A16_UINT, VK_FORMAT_R16G16B16A16_SINT,
             VK_FORMAT_R32_SFLOAT, VK_FORMAT_R32G32_UINT, VK_FORMAT_R32G32_SINT, VK_FORMAT_R32G32_SFLOAT,
             VK_FORMAT_R32G32B32A32_UINT, VK_FORMAT_R32G32B32A32_SINT, VK_FORMAT_R32G32B32A32_SFLOAT});
    require(sampled | everywhere | atomic, {VK_FORMAT_R32_UINT, VK_FORMAT_R32_SINT});
    for (int etc2 = VK_FORMAT_ETC2_R8G8B8_UNORM_BLOCK; etc2 <= VK_FORMAT_EAC_R11G11_SNORM_BLOCK; ++etc2)
        require(filtered, {VkFormat(etc2)});

    VkImageFormatProperties image;
    check(vkGetPhysicalDeviceImageFormatProperties(client.physical, VK_FORMAT_R8_UNORM, VK_IMAGE_TYPE_3D,
                                                   VK_IMAGE_TILING_OPTIMAL, VK_IMAGE_USAGE_SAMPLED_BIT,
                                                   VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT, &image));
    EXPECT_GE(image.maxResourceSize, VkDeviceSize{1} << 31);
    EXPECT_GE(image.maxExtent.depth, client.limits.maxImageDimension3D);
}

} // namespace
} // namespace tepui::vk::testing

// Images, views and samplers. Both tilings are the runtime's linear layout.
#include "util/bits.h"
#include "util/error.h"
#include "vulkan/objects.h"

namespace tepui::vk {
namespace {

runtime::Format supported_format(VkFormat format) {
    const std::optional<runtime::Format> known = format_of(format);
    if (!known)
        fail(ErrorKind::Unsupported, "format %d is not supported", int(format));
    return *known;
}

runtime::Swizzle convert_swizzle(VkComponentSwizzle swizzle, runtime::Swizzle identity) {
    using runtime::Swizzle;
    return std::array{identity, Swizzle::Zero, Swizzle::One, Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A}.at(
        swizzle);
}

// The colours come in pairs, float then integer: transparent black, opaque black, opaque white.
runtime::Texel border_texel(VkBorderColor color) {
    const uint32_t one = color % 2 == 0 ? as_bits(1.0F) : 1;
    const uint32_t brightness = color / 2 == 2 ? one : 0;
    return {brightness, brightness, brightness, color / 2 == 0 ? 0 : one};
}

} // namespace

VkResult CreateImage(VkDevice, const VkImageCreateInfo* pCreateInfo, const VkAllocationCallbacks*, VkImage* pImage) {
    runtime::Texture texture;
    texture.format = supported_format(pCreateInfo->format);
    texture.dimension = runtime::Dimension(pCreateInfo->imageType);
    texture.size = {pCreateInfo->extent.width, pCreateInfo->extent.height, pCreateInfo->extent.depth};
    texture.layers = pCreateInfo->arrayLayers;
    texture.levels = uint8_t(pCreateInfo->mipLevels);
    *pImage = new VkImage_T{texture, {}};
    return VK_SUCCESS;
}

void DestroyImage(VkDevice, VkImage image, const VkAllocationCallbacks*) {
    delete image;
}

void GetImageMemoryRequirements(VkDevice, VkImage image, VkMemoryRequirements* pMemoryRequirements) {
    *pMemoryRequirements = requirements_for(image->texture.total_bytes());
}

void GetImageMemoryRequirements2(VkDevice, const VkImageMemoryRequirementsInfo2* pInfo,
                                 VkMemoryRequirements2* pMemoryRequirements) {
    fill_requirements(*pMemoryRequirements, pInfo->image->texture.total_bytes());
}

void GetImageSparseMemoryRequirements(VkDevice, VkImage, uint32_t* pSparseMemoryRequirementCount,
                                      VkSparseImageMemoryRequirements*) {
    *pSparseMemoryRequirementCount = 0;
}

void GetImageSparseMemoryRequirements2(VkDevice, const VkImageSparseMemoryRequirementsInfo2*,
                                       uint32_t* pSparseMemoryRequirementCount, VkSparseImageMemoryRequirements2*) {
    *pSparseMemoryRequirementCount = 0;
}

VkResult BindImageMemory(VkDevice, VkImage image, VkDeviceMemory memory, VkDeviceSize memoryOffset) {
    image->place = memory->at(memoryOffset);
    image->texture.address = image->place.address;
    return VK_SUCCESS;
}

VkResult BindImageMemory2(VkDevice device, uint32_t bindInfoCount, const VkBindImageMemoryInfo* pBindInfos) {
    for (const VkBindImageMemoryInfo& info : std::span(pBindInfos, bindInfoCount))
        BindImageMemory(device, info.image, info.memory, info.memoryOffset);
    return VK_SUCCESS;
}

void GetImageSubresourceLayout(VkDevice, VkImage image, const VkImageSubresource* pSubresource,
                               VkSubresourceLayout* pLayout) {
    const runtime::Texture& texture = image->texture;
    const auto [width, height, depth] = texture.level_size(pSubresource->mipLevel);
    const VkDeviceSize row = VkDeviceSize{width} * texture.format.bytes();
    *pLayout = {texture.layer_bytes() * pSubresource->arrayLayer + texture.level_offset(pSubresource->mipLevel),
                row * height * depth, row, texture.layer_bytes(), row * height};
}

VkResult CreateImageView(VkDevice, const VkImageViewCreateInfo* pCreateInfo, const VkAllocationCallbacks*,
                         VkImageView* pView) {
    using runtime::Dimension;
    using runtime::Swizzle;
    const VkImageSubresourceRange& range = pCreateInfo->subresourceRange;
    const VkComponentMapping& mapping = pCreateInfo->components;
    runtime::Texture texture = pCreateInfo->image->texture;
    texture.address += texture.layer_bytes() * range.baseArrayLayer;
    texture.format = supported_format(pCreateInfo->format);
    texture.dimension = std::array{Dimension::D1, Dimension::D2, Dimension::D3,  Dimension::Cube,
                                   Dimension::D1, Dimension::D2, Dimension::Cube}
                            .at(pCreateInfo->viewType);
    texture.is_array = pCreateInfo->viewType >= VK_IMAGE_VIEW_TYPE_1D_ARRAY;
    texture.layers = std::min(range.layerCount, texture.layers - range.baseArrayLayer);
    texture.base_level = uint8_t(range.baseMipLevel);
    texture.max_level =
        uint8_t(range.baseMipLevel + std::min(range.levelCount, texture.levels - range.baseMipLevel) - 1);
    texture.swizzle = {convert_swizzle(mapping.r, Swizzle::R), convert_swizzle(mapping.g, Swizzle::G),
                       convert_swizzle(mapping.b, Swizzle::B), convert_swizzle(mapping.a, Swizzle::A)};
    *pView = new VkImageView_T{texture};
    return VK_SUCCESS;
}

void DestroyImageView(VkDevice, VkImageView imageView, const VkAllocationCallbacks*) {
    delete imageView;
}

VkResult CreateBufferView(VkDevice, const VkBufferViewCreateInfo* pCreateInfo, const VkAllocationCallbacks*,
                          VkBufferView* pView) {
    runtime::Texture texture;
    texture.address = pCreateInfo->buffer->place.address + pCreateInfo->offset;
    texture.format = supported_format(pCreateInfo->format);
    texture.dimension = runtime::Dimension::Buffer;
    texture.size[0] =
        uint32_t(pCreateInfo->buffer->range(pCreateInfo->offset, pCreateInfo->range) / texture.format.bytes());
    *pView = new VkBufferView_T{texture};
    return VK_SUCCESS;
}

void DestroyBufferView(VkDevice, VkBufferView bufferView, const VkAllocationCallbacks*) {
    delete bufferView;
}

VkResult CreateSampler(VkDevice, const VkSamplerCreateInfo* pCreateInfo, const VkAllocationCallbacks*,
                       VkSampler* pSampler) {
    const VkSamplerCreateInfo& info = *pCreateInfo;
    runtime::Sampler sampler;
    sampler.mag_filter = runtime::Filter(info.magFilter);
    sampler.min_filter = runtime::Filter(info.minFilter);
    sampler.mip_filter =
        info.mipmapMode == VK_SAMPLER_MIPMAP_MODE_LINEAR ? runtime::MipFilter::Linear : runtime::MipFilter::Nearest;
    sampler.wrap = {runtime::Wrap(info.addressModeU), runtime::Wrap(info.addressModeV),
                    runtime::Wrap(info.addressModeW)};
    sampler.compare = info.compareEnable != VK_FALSE ? runtime::Compare(info.compareOp) : runtime::Compare::Always;
    sampler.unnormalized = info.unnormalizedCoordinates != VK_FALSE;
    sampler.lod_bias = info.mipLodBias;
    sampler.min_lod = info.minLod;
    sampler.max_lod = info.maxLod;
    sampler.border = border_texel(info.borderColor);
    *pSampler = new VkSampler_T{sampler};
    return VK_SUCCESS;
}

void DestroySampler(VkDevice, VkSampler sampler, const VkAllocationCallbacks*) {
    delete sampler;
}

} // namespace tepui::vk
